package lemans

import (
	"cmp"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// settings are a bench file's, once inherited.
type settings struct {
	environment environment
	setup       setup
	agent       agent
	verifier    verifier
}

type environment struct {
	image        image
	profiles     map[string]image
	workdir      string
	limits       tasks.Limits
	buildTimeout time.Duration
	hosts        hostlist.List
}

// image is a published image or a Dockerfile. The Dockerfile wins.
type image struct{ name, dockerfile value }

type verifier struct {
	timeout            time.Duration
	setup              setup
	preverify, command string
	restore            []string
	logs               string
	shared             string // the folder of files that every verification gets
	hosts              hostlist.List
}

var public = hostlist.List{hostlist.All}

func (r *reader) settings(bench value) settings {
	r.section(bench, "version", "inherit_from", "tasks", "setup", "environment", "agent", "verifier")
	r.Text(bench.Get("tasks"))
	read := settings{
		environment: r.environment(bench.Get("environment")),
		setup:       r.setup(bench.Get("setup")),
		agent:       r.agent(withAgent(bench).Get("agent")),
	}
	read.setup.commands = append(r.Texts(bench.Get("environment", "setup")), read.setup.commands...)
	read.verifier = r.verifier(bench.Get("verifier"), read.environment.workdir)
	return read
}

func (r *reader) environment(v value) environment {
	r.section(v, "backend", "image", "dockerfile", "profiles", "workdir", "resources", "build_timeout", "network", "sandbox_ttl", "setup")
	switch backend := v.Get("backend"); r.Text(backend) {
	case "", "docker":
	case "daytona":
		r.Warnf(backend, "nightlab does not use Daytona; the task runs in nightlab's own sandbox")
	default:
		r.Failf(backend, "the backend %.60q is not supported; write docker, or remove the key", backend.Text())
	}
	if ttl := v.Get("sandbox_ttl"); r.duration(ttl, 0) > 0 {
		r.Warnf(ttl, "sandbox_ttl has no effect: a sandbox lasts as long as its work")
	}
	workdir := path.Clean(cmp.Or(r.Text(v.Get("workdir")), "/app"))
	if err := tasks.CheckWorkdir(workdir); err != nil {
		r.Failf(v.Get("workdir"), "%w", err)
	}
	return environment{
		image: r.image(v), profiles: r.profiles(v.Get("profiles")), workdir: workdir, limits: r.limits(v.Get("resources")),
		buildTimeout: r.duration(v.Get("build_timeout"), 10*time.Minute), hosts: r.network(v.Get("network"), public),
	}
}

func (r *reader) image(v value) image {
	r.Text(v.Get("image"))
	r.Text(v.Get("dockerfile"))
	return image{name: v.Get("image"), dockerfile: v.Get("dockerfile")}
}

func (r *reader) profiles(v value) map[string]image {
	profiles := map[string]image{}
	for _, name := range r.Mapping(v).Keys() {
		profile := r.image(r.section(v.Get(name), "image", "dockerfile"))
		if profile.name.IsSet() == profile.dockerfile.IsSet() {
			r.Failf(v.Get(name), "the profile %.60q needs an image or a dockerfile, and not both", name)
		}
		profiles[name] = profile
	}
	return profiles
}

func (r *reader) limits(v value) tasks.Limits {
	r.section(v, "cpus", "memory", "storage")
	if storage := v.Get("storage"); r.number(storage, megabytes, 0) > 0 {
		r.Warnf(storage, "storage is not limited, as on the Docker backend of lemans")
	}
	return tasks.Limits{
		CPUs:   r.number(v.Get("cpus"), count, 2),
		Memory: int64(math.Round(r.number(v.Get("memory"), megabytes, 2048))) << 20,
	}
}

func (r *reader) network(v value, fallback hostlist.List) hostlist.List {
	if !r.section(v, "mode", "hosts").IsSet() {
		return fallback
	}
	mode, hosts := cmp.Or(r.Text(v.Get("mode")), "public"), hostlist.List{}
	for _, host := range r.List(v.Get("hosts")) {
		clean, err := hostlist.Clean(r.Text(host))
		if err != nil {
			r.Failf(host, "%w", err)
		}
		hosts = append(hosts, clean)
	}
	switch modes := []string{"public", "allowlist", "none"}; {
	case !slices.Contains(modes, mode):
		r.Failf(v.Get("mode"), "mode cannot be %.60q; %s", mode, configfile.Suggest(mode, modes))
	case mode == "allowlist" && len(hosts) == 0:
		r.Failf(v.Get("mode"), `an allowlist needs hosts; list them, or write "mode: none"`)
	case mode != "allowlist" && len(hosts) > 0:
		r.Failf(v.Get("mode"), `mode is %s, but %s lists hosts; write "hosts: ~" here, or "mode: allowlist"`, mode, v.Get("hosts").File())
	case mode == "public":
		return public
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (r *reader) phaseNetwork(phase value, fallback hostlist.List) hostlist.List {
	return r.network(r.section(phase.Get("environment"), "network").Get("network"), fallback)
}

func (r *reader) verifier(v value, workdir string) verifier {
	r.section(v, "timeout", "setup", "preverify", "command", "restore", "logs_dir", "verification", "environment")
	read := verifier{
		timeout: r.duration(v.Get("timeout"), 10*time.Minute), setup: r.setup(v.Get("setup")),
		preverify: strings.TrimSpace(r.Text(v.Get("preverify"))), command: strings.TrimSpace(r.Text(v.Get("command"))),
		restore: r.restore(v.Get("restore")), logs: path.Clean(cmp.Or(r.Text(v.Get("logs_dir")), "/logs/verifier")),
		shared: r.path(v.Get("verification")), hosts: r.phaseNetwork(v, nil),
	}
	if read.shared != "" && !hostpath.IsDir(read.shared) {
		r.Failf(v.Get("verification"), "there is no folder %s; write its path relative to this file", read.shared)
	}
	within := func(dir string) bool { return strings.HasPrefix(dir+"/", read.logs+"/") }
	if tasks.CheckWorkdir(read.logs) != nil || within(workdir) || within(testsDir) {
		r.Failf(v.Get("logs_dir"), "logs_dir is emptied before each verification, so it cannot be %.60q; write an absolute path such as /logs/verifier", read.logs)
	}
	return read
}

func (r *reader) restore(v value) []string {
	var paths []string
	for _, item := range r.List(v) {
		clean := path.Clean(r.Text(item))
		switch {
		case !filepath.IsLocal(clean) || clean == "." || slices.Contains(strings.Split(item.Text(), "/"), ".."):
			r.Failf(item, "the restore path %.60q is not inside the workdir; write it relative to the workdir, such as test", item.Text())
		case strings.Contains(clean, "*"):
			r.Failf(item, "patterns in restore are not supported; name each file or folder")
		}
		paths = append(paths, clean)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

const (
	miniswen     = "miniswen"
	defaultModel = "openrouter/z-ai/glm-5.2"
)

// agents gives nightlab's name for each agent of lemans.
var agents = map[string]string{miniswen: "builtin", "miniswen-installed": "builtin", "oracle": "oracle", "nop": "nop"}

type agent struct {
	written   value
	models    []string
	maxTokens int
	budget    tasks.Budget
	hosts     hostlist.List
}

func (r *reader) agent(v value) agent {
	r.section(v, "name", "model", "timeout", "step_limit", "cost_limit", "exec_timeout", "max_output_tokens", "environment")
	read := agent{
		written: v, models: r.Texts(v.Get("model")), maxTokens: int(r.number(v.Get("max_output_tokens"), count, 0)),
		hosts: r.phaseNetwork(v, public),
		budget: tasks.Budget{
			TicketTime: r.duration(v.Get("timeout"), 30*time.Minute), TicketTurns: int(r.number(v.Get("step_limit"), count, 100)),
			TrialCost: r.number(v.Get("cost_limit"), dollars, 0), CommandTime: r.duration(v.Get("exec_timeout"), 5*time.Minute),
		},
	}
	if r.Text(v.Get("name")) == "" || len(read.models) == 0 {
		r.Failf(v, `agent needs a name and a model, such as "name: miniswen" and "model: %s"`, defaultModel)
	}
	if limit := v.Get("cost_limit"); limit.IsSet() && read.budget.TrialCost == 0 {
		r.Failf(limit, `a cost_limit of 0 is not supported; raise it, or write "cost_limit: ~" for no limit`)
	}
	return read
}

func (a agent) name() value { return a.written.Get("name") }

// bench says how to run the tasks when no experiment file does.
func (a agent) bench(r *reader) *tasks.Bench {
	name, known := agents[a.name().Text()]
	bench := &tasks.Bench{Agent: name}
	if !known {
		r.Failf(a.name(), "the agent %.60q is not supported; use miniswen, miniswen-installed, oracle or nop", a.name().Text())
	}
	if name == agents[miniswen] {
		bench.Models, bench.MaxTokens, bench.Tools = a.models, a.maxTokens, []string{"bash"}
		bench.Note = a.name().Text() + " runs as nightlab's built-in agent with bash as its only tool; its prompts differ, so its scores may too"
	}
	return bench
}

// warnOfOwnAgent warns of a task's agent settings that differ from the bench's, since only an arm can choose them.
func (r *reader) warnOfOwnAgent(own, bench agent) {
	for _, setting := range []struct {
		key  string
		same bool
	}{
		{"name", agents[own.name().Text()] == agents[bench.name().Text()]},
		{"model", slices.Equal(own.models, bench.models)},
		{"max_output_tokens", own.maxTokens == bench.maxTokens},
	} {
		if !setting.same {
			r.Warnf(own.written.Get(setting.key), "a task's own agent.%s has no effect: an arm runs all its tasks alike", setting.key)
		}
	}
}
