package app

import (
	"fmt"
	"io"
	"mime"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxUploadMB is the most that the files of one upload may hold together.
const maxUploadMB = 25

// readUploads reads the files at some paths, if the policy lets them be read.
func readUploads(p *policy.Policy, paths []string) (files []tab.File, err error) {
	room := maxUploadMB << 20
	for _, path := range paths {
		file, err := readUpload(p, path, room)
		if err != nil {
			return nil, err
		}
		room -= len(file.Content)
		files = append(files, file)
	}
	return files, nil
}

// readUpload reads one file, which may have at most room bytes.
func readUpload(p *policy.Policy, path string, room int) (tab.File, error) {
	place, _, err := p.Existing(path, policy.Read)
	if err != nil {
		return tab.File{}, err
	}
	file, info, err := nofollow.OpenLocal(place.Path)
	if err != nil {
		return tab.File{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(room)+1))
	if len(content) > room {
		return tab.File{}, fmt.Errorf("with %q the upload is over the limit of %d MB", path, maxUploadMB)
	}
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(place.Path)), ";")
	return tab.File{
		Name:     filepath.Base(place.Path),
		Type:     mediaType,
		Modified: info.ModTime.UnixMilli(),
		Content:  content,
	}, err
}
