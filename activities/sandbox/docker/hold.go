package docker

import (
	"context"
	"strings"

	"github.com/moby/moby/client"
)

// Hold keeps an image from being pruned, by tagging it REPOSITORY:HOLDER.ID.
func (e *Engine) Hold(ctx context.Context, repository, holder, image string) error {
	_, id, _ := strings.Cut(image, ":")
	_, err := e.api.ImageTag(ctx, client.ImageTagOptions{Source: image, Target: repository + ":" + holder + "." + id[:min(len(id), 12)]})
	return err
}

// Release takes away the holds that are over, and with its last hold an image
// that nothing is built on. It reports nothing, since a fault in cleaning up must
// not change a result.
func (e *Engine) Release(ctx context.Context, repository string, over func(holder, image string) bool) {
	found, _ := e.api.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", repository)})
	for _, image := range found.Items {
		for _, tag := range image.RepoTags {
			hold, ours := strings.CutPrefix(tag, repository+":")
			if holder, _, _ := strings.Cut(hold, "."); ours && over(holder, image.ID) {
				_, _ = e.api.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true})
			}
		}
	}
}
