package harbor

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

const (
	minMegabytes = 16
	maxMegabytes = 1 << 30
)

var (
	variableName = regexp.MustCompile(`^[^=\x00]+$`)
	hostVariable = regexp.MustCompile(`^\$\{([^}:]+)(:-(.*))?\}$`)
	sizeWithUnit = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *([GMK])$`)
)

// readSettings reads [environment], but for its image, network and health check.
func (r *reader) readSettings() {
	t := r.environment
	refuseUnsupported(t)
	t.accept("gpu_types")
	for _, key := range []string{"storage_mb", "storage"} {
		if t.has(key) {
			t.warn(key, "%s has no effect: storage is not limited, as on the Docker backend of Harbor", key)
		}
	}
	r.task.Container.BuildTimeout = seconds(t.number("build_timeout_sec", 600, 0.001, maxSeconds))
	r.task.Env = variables(t)
	r.task.Container.Limits = tasks.Limits{CPUs: t.number("cpus", 0, 0.01, 1024), Memory: megabytes(t) << 20}
	if written := t.text("workdir"); written != "" {
		r.task.Container.Workdir = path.Clean(written)
		if err := tasks.CheckWorkdir(written); err != nil {
			t.fail("workdir", "is not supported: %v", err)
		}
	}
}

func refuseUnsupported(t *table) {
	switch system := t.text("os"); strings.ToLower(system) {
	case "", "linux":
	case "windows":
		t.refuse("os", "Windows")
	default:
		t.fail("os", `cannot be %.60q; write "linux"`, system)
	}
	if t.number("gpus", 0, 0, 1024) > 0 {
		t.refuse("gpus", "a GPU")
	}
	if t.has("tpu") {
		t.refuse("tpu", "a TPU")
	}
	if len(t.list("mcp_servers")) > 0 {
		t.refuse("mcp_servers", "MCP servers")
	}
	if t.text("skills_dir") != "" {
		t.refuse("skills_dir", "skills from the image")
	}
}

// megabytes reads memory_mb, and its older form such as memory = "2G".
func megabytes(t *table) int64 {
	size := int64(t.number("memory_mb", 0, minMegabytes, maxMegabytes))
	if !t.has("memory") {
		return size
	}
	written, isText := t.values["memory"].(string)
	if !isText {
		t.warn("memory", `memory has no effect without a unit; write memory_mb, or a size such as "2G"`)
		return size
	}
	var older float64
	if parts := sizeWithUnit.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(written))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // one too large is infinite, and refused below
		older = math.Floor(number * map[string]float64{"G": 1024, "M": 1, "K": 1.0 / 1024}[parts[2]])
	}
	if older < minMegabytes || older > maxMegabytes {
		t.fail("memory", `cannot be %.60q; write %dM or more, ending in G, M or K, such as "2G"`, written, minMegabytes)
	} else if size != 0 && size != int64(older) {
		t.fail("memory", "disagrees with memory_mb; remove one")
	}
	return int64(older)
}

func user(t *table) string {
	if !t.has("user") {
		return ""
	}
	name := fmt.Sprint(t.values["user"])
	if !tasks.IsUser(name) {
		t.fail("user", "must be a user's name or number")
	}
	return name
}

// variables reads the env table. Only a whole value can name a variable of the host.
func variables(owner *table) []tasks.Variable {
	t := owner.table("env")
	var all []tasks.Variable
	for _, name := range t.keys() {
		if !variableName.MatchString(name) {
			t.fail(name, "cannot be a variable's name; rename it")
		}
		variable := tasks.Variable{Name: name, Value: t.text(name)}
		if parts := hostVariable.FindStringSubmatch(variable.Value); parts != nil {
			variable = tasks.Variable{Name: name, Host: parts[1], Optional: parts[2] != "", Value: parts[3]}
		}
		all = append(all, variable)
	}
	return all
}

// overlay lays variables over others of the same name.
func overlay(under, over []tasks.Variable) []tasks.Variable {
	all := slices.Concat(over, under)
	slices.SortStableFunc(all, func(a, b tasks.Variable) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b tasks.Variable) bool { return a.Name == b.Name })
}

// baseline gives the hosts of a phase that has no mode of its own.
func baseline(environment *table) hostlist.List {
	closed := !get[bool](environment, "allow_internet", "true or false") && environment.has("allow_internet")
	if closed {
		return hosts(environment, hostlist.List{})
	}
	return hosts(environment, hostlist.List{hostlist.All})
}

// hosts reads network_mode and allowed_hosts.
func hosts(t *table, absent hostlist.List) hostlist.List {
	mode, written := t.oneOf("network_mode", "public", "no-network", "allowlist"), t.list("allowed_hosts")
	switch {
	case mode != "allowlist" && len(written) > 0:
		t.fail("allowed_hosts", `needs network_mode = "allowlist" beside it`)
	case mode == "":
		return absent
	case mode == "public":
		return hostlist.List{hostlist.All}
	}
	list := hostlist.List{}
	for _, item := range written {
		text, _ := item.(string)
		host, err := hostlist.Clean(strings.TrimRight(strings.TrimSpace(text), "."))
		target, _ := hostlist.ParseTarget(strings.TrimPrefix(host, "*."), 0) // a range has no port
		if err != nil || host == hostlist.All || target.Port != 0 {
			t.fail("allowed_hosts", `cannot hold %.80q; write example.com, "*.example.com", an address or a range, with no scheme or port`, fmt.Sprint(item))
		}
		list = append(list, host)
	}
	slices.Sort(list)
	return slices.Compact(list)
}
