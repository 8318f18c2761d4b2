// Package lockfiles is the part of drawbridge-finder that lists the packages in lockfiles, with osv-scalibr. Start with
// Serve. Only that program may import it, since the library would slow a bridge's start.
package lockfiles

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"strings"
	"testing/fstest"

	"github.com/google/osv-scalibr/binary/proto/config_go_proto"
	"github.com/google/osv-scalibr/extractor"
	"github.com/google/osv-scalibr/extractor/filesystem"
	"github.com/google/osv-scalibr/extractor/filesystem/language/cpp/conanlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/dart/pubspec"
	"github.com/google/osv-scalibr/extractor/filesystem/language/dotnet/packagesconfig"
	"github.com/google/osv-scalibr/extractor/filesystem/language/dotnet/packageslockjson"
	"github.com/google/osv-scalibr/extractor/filesystem/language/dotnet/paketlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/erlang/mixlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/golang/gomod"
	"github.com/google/osv-scalibr/extractor/filesystem/language/haskell/cabal"
	"github.com/google/osv-scalibr/extractor/filesystem/language/haskell/stacklock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/java/gradlelockfile"
	"github.com/google/osv-scalibr/extractor/filesystem/language/java/gradleverificationmetadataxml"
	"github.com/google/osv-scalibr/extractor/filesystem/language/java/pomxml"
	"github.com/google/osv-scalibr/extractor/filesystem/language/javascript/bunlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/javascript/packagelockjson"
	"github.com/google/osv-scalibr/extractor/filesystem/language/javascript/pnpmlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/javascript/yarnlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/julia/manifesttoml"
	"github.com/google/osv-scalibr/extractor/filesystem/language/php/composerlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/python/pdmlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/python/pipfilelock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/python/poetrylock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/python/pylock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/python/requirements"
	"github.com/google/osv-scalibr/extractor/filesystem/language/python/uvlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/r/renvlock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/ruby/gemfilelock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/rust/cargolock"
	"github.com/google/osv-scalibr/extractor/filesystem/language/swift/packageresolved"
	"github.com/google/osv-scalibr/extractor/filesystem/simplefileapi"
	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

var extractors = []func(*config_go_proto.PluginConfig) (filesystem.Extractor, error){
	bunlock.New, cabal.New, cargolock.New, composerlock.New, conanlock.New, gemfilelock.New, gomod.New,
	gradlelockfile.New, gradleverificationmetadataxml.New, manifesttoml.New, mixlock.New, packagelockjson.New,
	packageresolved.New, packagesconfig.New, packageslockjson.New, paketlock.New, pdmlock.New, pipfilelock.New,
	pnpmlock.New, poetrylock.New, pomxml.New, pubspec.New, pylock.New, renvlock.New, requirements.New, stacklock.New,
	uvlock.New, yarnlock.New,
}

// Serve reads a list of wire.Lockfile from input, and writes wire.Listed to output.
func Serve(input io.Reader, output io.Writer) error {
	var files []wire.Lockfile
	if err := gob.NewDecoder(bufio.NewReader(input)).Decode(&files); err != nil {
		return err
	}
	inventories := make([]wire.Inventory, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			packages, err := extract(file)
			inventories[i] = wire.Inventory{Packages: packages, IsBroken: err != nil}
			return nil
		})
	}
	listed := wire.Listed{Version: version.OfModule("github.com/google/osv-scalibr"), Inventories: inventories}
	return errors.Join(group.Wait(), gob.NewEncoder(output).Encode(listed))
}

// extract returns the packages in a lockfile. The extractor sees no other file.
func extract(file wire.Lockfile) (packages []wire.Package, err error) {
	defer func() {
		if cause := recover(); cause != nil { // One odd file must not end the check of the others.
			err = fmt.Errorf("%v", cause)
		}
	}()
	folder := fstest.MapFS{file.Name: {Data: []byte(file.Content)}}
	info, err := folder.Stat(file.Name)
	if err != nil {
		return nil, err
	}
	for _, newExtractor := range extractors {
		e, err := newExtractor(&config_go_proto.PluginConfig{})
		if err != nil || !e.FileRequired(simplefileapi.New(file.Name, info)) {
			continue
		}
		input := &filesystem.ScanInput{FS: folder, Path: file.Name, Info: info, Reader: strings.NewReader(file.Content)}
		inventory, err := e.Extract(context.Background(), input)
		for _, found := range inventory.Packages {
			packages = append(packages, describe(found))
		}
		return packages, err
	}
	return nil, errors.New("no extractor takes " + path.Base(file.Name))
}

func describe(found *extractor.Package) wire.Package {
	p := wire.Package{Ecosystem: found.Ecosystem().String(), Name: found.Name, Version: found.Version}
	if address := found.PURL(); address != nil {
		p.PURL = address.String()
	}
	if place := found.Location.Descriptor; place != nil && place.File != nil {
		p.Line = place.File.LineNumber
	}
	return p
}
