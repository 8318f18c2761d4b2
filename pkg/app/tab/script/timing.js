// What has kept the page's event loop busy.

/**
 * The parts that are used of a long animation frame, for which TypeScript has no type.
 * @typedef {{duration: number, invoker: string, sourceURL: string, sourceFunctionName: string}} ScriptTiming
 * @typedef {PerformanceEntry & {scripts: ScriptTiming[]}} LongFrame
 */

/** Returns the latest stalls of 100 ms or more, each with the script that took most of it. */
function pageStalls() {
  const maxStalls = 5;
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type: "long-animation-frame", buffered: true });
  const frames = /** @type {LongFrame[]} */ (observer.takeRecords());
  observer.disconnect();
  return frames
    .filter(({ duration }) => duration >= 100)
    .slice(-maxStalls)
    .map(({ startTime, duration, scripts }) => {
      const [longest] = [...scripts].sort((a, b) => b.duration - a.duration);
      return {
        time: new Date(performance.timeOrigin + startTime + duration).toISOString(),
        ms: Math.round(duration),
        script: longest && collapse(`${longest.invoker} ${longest.sourceFunctionName} ${longest.sourceURL}`),
      };
    });
}
