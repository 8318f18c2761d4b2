package lsp

import (
	"path/filepath"
	"runtime"
)

// rustSetUp shows the standard library's source without its Cargo.toml. Given that file, rust-analyzer wants the
// library's own dependencies from the network, and without those it knows no macro such as assert_eq, nor the uses
// inside one.
const rustSetUp = `library=$(rustc --print sysroot)/lib/rustlib/src/rust/library
[ -d "$library/core" ] && rm -rf "$1/library" && mkdir -p "$1/library" &&
ln -s "$library"/* "$1/library" && rm -f "$1"/library/Cargo.*`

// rustOptions have cargo build outside the project, which is read-only, and check it only when asked.
func rustOptions(_, own string) object {
	cargo := object{"extraEnv": object{"CARGO_TARGET_DIR": filepath.Join(own, "target")}}
	if runtime.GOOS != "windows" { // There it has the person's network, and rustSetUp does not run.
		cargo["sysrootSrc"] = filepath.Join(own, "library")
	}
	return object{
		"cargo":        cargo,
		"checkOnSave":  false,
		"cachePriming": object{"enable": false},
		"files":        object{"watcher": "client"},
	}
}
