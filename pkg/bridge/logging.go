package bridge

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// NewLogger returns a logger that masks secrets, and writes to stderr and to the binary's own rotated file.
func NewLogger(binary string, settings policy.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel, ReplaceAttr: redactAttr}
	handlers := []slog.Handler{slog.NewTextHandler(os.Stderr, options)}
	if settings.Home != "" {
		const megabytes, oldFiles = 5, 3
		path := filepath.Join(settings.Home, "logs", binary+".log")
		file := logFile{rotated: &lumberjack.Logger{Filename: path, MaxSize: megabytes, MaxBackups: oldFiles}}
		handlers = append(handlers, slog.NewTextHandler(file, options))
	}
	return slog.New(slog.NewMultiHandler(handlers...))
}

// A logFile is opened for each line. So the limit on its size counts the lines of every process that shares it, and no
// line goes to a file that has been rotated away or deleted.
type logFile struct{ rotated *lumberjack.Logger }

func (f logFile) Write(line []byte) (int, error) {
	// Otherwise lumberjack would make the folders, readable by all.
	if err := os.MkdirAll(filepath.Dir(f.rotated.Filename), statefile.FolderMode); err != nil {
		return 0, err
	}
	defer f.rotated.Close()
	return f.rotated.Write(line)
}

// redactAttr masks the secrets in an attribute of a log line.
func redactAttr(_ []string, attr slog.Attr) slog.Attr {
	kind := attr.Value.Kind()
	if attr.Key == slog.LevelKey || kind != slog.KindString && kind != slog.KindAny {
		return attr
	}
	value := attr.Value.Any()
	if args, isList := value.([]string); isList {
		value = redact.Args(args)
	}
	return slog.String(attr.Key, redact.Pair(attr.Key, fmt.Sprint(value)))
}
