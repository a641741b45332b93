// Package examples embeds the experiment that `nightlab init` writes.
package examples

import "embed"

// Demo holds the folder demo.
//
//go:embed demo/*.yaml demo/tasks
var Demo embed.FS
