package experiments

import (
	"strings"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

func (f *File) applyVerify(draft *armDraft, written []string, at yamlfile.Path) error {
	if written == nil {
		return nil
	}
	for i, command := range written {
		if strings.TrimSpace(command) == "" {
			return f.doc.Errorf(at.Index(i), "the verify command is empty, so it always passes; write one that exits 0 only if the sandbox is fit")
		}
	}
	draft.arm.Verify, draft.verifyAt = written, at
	return nil
}

// VerifyError places err at one of an arm's verify commands, counted from 0.
func (f *File) VerifyError(arm string, index int, err error) error {
	return f.doc.Errorf(f.drafts[arm].verifyAt.Index(index), "%w", err)
}

// ArmError places err at an arm.
func (f *File) ArmError(arm string, err error) error {
	return f.doc.Errorf(yamlfile.At("arms", arm), "%w", err)
}
