package transcript

import (
	"path"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// maxParsedCommand bounds the recursion of the shell parser. Longer scripts do more than show files anyway.
const maxParsedCommand = 16 << 10

// parsers are reused, since each holds buffers far larger than most commands.
var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// viewers are the programs that show files, each with its options that take a value.
var viewers = map[string][]string{
	"cat":  nil,
	"less": nil,
	"more": nil,
	"nl":   {"-b", "-n", "-s", "-v", "-w"},
	"head": {"-n", "-c", "--lines", "--bytes"},
	"tail": {"-n", "-c", "--lines", "--bytes"},
	"sed":  {"-e", "-f"},
}

// Reads reports whether the call shows a file that it names literally.
func (c Call) Reads() bool { return len(filesRead(&c)) > 0 }

// filesRead lists the files that a call names literally and shows.
func filesRead(call *Call) []string {
	if file := call.Path(); Kind(call.Tool) == "read" && file != "" {
		return []string{file}
	}
	command := call.Command()
	if command == "" || len(command) > maxParsedCommand {
		return nil
	}
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	script, err := parser.Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	var files []string
	syntax.Walk(script, func(node syntax.Node) bool {
		if simple, ok := node.(*syntax.CallExpr); ok && len(simple.Args) > 0 {
			files = append(files, filesShown(path.Base(literal(simple.Args[0].Parts)), simple.Args[1:])...)
		}
		return true
	})
	return files
}

func filesShown(program string, words []*syntax.Word) []string {
	valued, ok := viewers[program]
	if !ok {
		return nil
	}
	var options, operands []string
	for i := 0; i < len(words); i++ {
		word := literal(words[i].Parts)
		if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
			continue
		}
		if options = append(options, word); slices.Contains(valued, word) {
			i++
		}
	}
	if program == "sed" {
		if !slices.Contains(options, "-n") || len(operands) == 0 {
			return nil
		}
		if !slices.Contains(options, "-e") && !slices.Contains(options, "-f") {
			operands = operands[1:] // the script
		}
	}
	return slices.DeleteFunc(operands, func(word string) bool { return word == "" || strings.ContainsAny(word, "*?") })
}

// literal is a word without its quotes, or "" if only a shell could tell its value.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece = part.Value
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = literal(part.Parts)
		}
		if piece == "" {
			return ""
		}
		text.WriteString(piece)
	}
	return text.String()
}
