package tasks

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/hostlist"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// Network says which hosts each phase may reach. A nil list is the phase's
// default: the host's whole network for setup, and none for the others.
type Network struct {
	Setup  hostlist.List `json:"setup,omitzero"`
	Agent  hostlist.List `json:"agent,omitzero"`
	Checks hostlist.List `json:"checks,omitzero"`
}

// Over takes each phase that n does not give from other. A list that only
// spells out its default then becomes nil, so that both have one digest.
func (n Network) Over(other Network) Network {
	pick := func(own, other, usual hostlist.List) hostlist.List {
		if own == nil {
			own = other
		}
		if slices.Equal(own, usual) {
			return nil
		}
		return own
	}
	return Network{
		Setup: pick(n.Setup, other.Setup, hostlist.List{hostlist.All}),
		Agent: pick(n.Agent, other.Agent, nil), Checks: pick(n.Checks, other.Checks, nil),
	}
}

// NetworkSpec is allow_hosts as task and experiment files write it.
type NetworkSpec struct {
	Plain  []string `yaml:",short"`
	Setup  []string `yaml:"setup" doc:"Hosts that setup may reach"`
	Agent  []string `yaml:"agent" doc:"Hosts that the agent may reach"`
	Checks []string `yaml:"checks" doc:"Hosts that checks may reach"`
}

// Read checks the lists, which stand in doc at the given path.
func (s NetworkSpec) Read(doc *yamlfile.Doc, at yamlfile.Path) (Network, error) {
	var network Network
	for _, phase := range []struct {
		written []string
		at      yamlfile.Path
		into    *hostlist.List
	}{
		{s.Plain, at, &network.Agent}, {s.Setup, at.Key("setup"), &network.Setup},
		{s.Agent, at.Key("agent"), &network.Agent}, {s.Checks, at.Key("checks"), &network.Checks},
	} {
		if phase.written == nil {
			continue
		}
		list := hostlist.List{}
		for i, written := range phase.written {
			clean, err := hostlist.Clean(written)
			if err != nil {
				return network, doc.Errorf(phase.at.Index(i), "%w", err)
			}
			list = append(list, clean)
		}
		slices.Sort(list)
		*phase.into = slices.Compact(list)
	}
	return network, nil
}

func (f *File) readNetwork(spec taskSpec) (err error) {
	f.Task.Network, err = spec.AllowHosts.Read(f.Doc, yamlfile.At("allow_hosts"))
	return err
}
