package bert

import "golang.org/x/sys/cpu"

// multiplyTile is multiplyTilePlainly, with vector instructions where the processor has them.
func multiplyTile(out []float32, outStep int, in []float32, inStep int, panel []float32) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		multiplyTileAVX2(&out[0], outStep, &in[0], inStep, &panel[0], len(panel)/tileColumns)
		return
	}
	multiplyTilePlainly(out, outStep, in, inStep, panel)
}

//go:noescape
func multiplyTileAVX2(out *float32, outStep int, in *float32, inStep int, panel *float32, depth int)
