package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBashCompletesATrial(t *testing.T) {
	t.Parallel()
	const library = "/usr/share/bash-completion/bash_completion"
	_, err := os.Stat(library)
	need(t, err)
	p := newProject(t, files{"t.csv": "task,arm,attempt,score\nslug,old,1,1\nslug,new,1,0\n"})
	p.nightlab("import", "t.csv", "--as", "table").exits(0)
	offered := p.launch("bash", "-c", `
		PATH=$1:$PATH
		source "$2"
		source <(nightlab completion bash)
		COMP_WORDS=(nightlab show table/slug/) COMP_CWORD=2 COMP_LINE='nightlab show table/slug/'
		COMP_POINT=${#COMP_LINE}
		__start_nightlab
		echo "${COMPREPLY[@]}"`, "bash", filepath.Dir(binary), library).exits(0).stdout
	require.Equal(t, "table/slug/new/ table/slug/old/\n", offered)
}
