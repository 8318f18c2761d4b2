package main

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// changeThroughMap changes a file's first byte in memory.
func changeThroughMap(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	mapping, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READWRITE, 0, 0, nil)
	if err != nil {
		return err
	}
	view, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_WRITE, 0, 0, 0)
	if err != nil {
		return errors.Join(err, windows.CloseHandle(mapping))
	}
	changed := byte('!')
	err = windows.WriteProcessMemory(windows.CurrentProcess(), view, &changed, 1, nil)
	return errors.Join(err, windows.UnmapViewOfFile(view), windows.CloseHandle(mapping))
}
