package bridge

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

// NewLogger writes to stderr and to the bridge's own rotated file.
func NewLogger(binary string, settings policy.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel, ReplaceAttr: redactAttr}
	handlers := []slog.Handler{slog.NewTextHandler(os.Stderr, options)}
	folder := filepath.Join(settings.Home, "logs")
	if settings.Home != "" && os.MkdirAll(folder, statefile.FolderMode) == nil {
		const megabytes, oldFiles = 5, 3
		file := &lumberjack.Logger{Filename: filepath.Join(folder, binary+".log"), MaxSize: megabytes, MaxBackups: oldFiles}
		handlers = append(handlers, slog.NewTextHandler(file, options))
	}
	return slog.New(slog.NewMultiHandler(handlers...))
}

func redactAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); attr.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
		return slog.String(attr.Key, redact.String(fmt.Sprint(attr.Value.Any())))
	}
	return attr
}
