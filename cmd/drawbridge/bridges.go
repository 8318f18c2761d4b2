package main

import "strings"

// plugins stands for the plugins' host wherever a bridge can be named.
const plugins = "plugins"

// meansPlugins reports whether a name that the person typed for a bridge stands for the plugins' host.
func meansPlugins(typed string) bool { return strings.EqualFold(strings.TrimSpace(typed), plugins) }
