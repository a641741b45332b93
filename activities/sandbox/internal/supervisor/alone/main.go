// Command alone is the supervisor with nothing else linked in, which
// scripts/build embeds in nightlab. Under any other name it does nothing.
package main

import _ "github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"

func main() {}
