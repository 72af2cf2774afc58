package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"leasehold/clients/go/internal/testbed"
)

const backlog = 80 // GlobalEgressIPs, which take a worker two seconds

func TestMain(m *testing.M) { testbed.Main(m, main) }

// A site is one Submariner cluster, named after its Lease. It records every version of the Lease
// and of its GlobalEgressIPs, whose resource versions are of one sequence.
type site struct {
	*testbed.Bed
	egressPath string
	nodes      []*node

	mu             sync.Mutex
	leases, writes []version
}

type version struct {
	Metadata struct{ Name, ResourceVersion string }
	Spec     struct {
		HolderIdentity string
		RenewTime      time.Time
	}
	Status egressStatus
}

func (v version) order() int {
	order, _ := strconv.Atoi(v.Metadata.ResourceVersion)
	return order
}

func (v version) holder() string {
	name, _, _ := strings.Cut(v.Spec.HolderIdentity, "_lh-")
	return name
}

type node struct {
	*testbed.Program
	name    string
	sidecar *testbed.Sidecar
}

func newSite(t *testing.T) *site {
	s := &site{Bed: testbed.New(t)}
	s.define("Endpoint", "endpoints")
	s.define("GlobalEgressIP", "globalegressips")
	s.egressPath = "/apis/submariner.io/v1/namespaces/" + s.OwnNamespace() + "/globalegressips"
	for i := range backlog {
		s.Do(http.MethodPost, s.egressPath,
			fmt.Sprintf(`{"apiVersion": "submariner.io/v1", "kind": "GlobalEgressIP", "metadata": {"name": "e%d"}}`, i))
	}
	s.record(s.egressPath+"?", &s.writes)
	s.record(strings.TrimSuffix(s.LeasePath(), "/"+s.Lease)+"?fieldSelector=metadata.name="+s.Lease+"&", &s.leases)
	return s
}

func (s *site) define(kind, plural string) {
	s.Try(http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{
		"metadata": {"name": "%[2]s.submariner.io"}, "spec": {
		"group": "submariner.io", "scope": "Namespaced", "names": {"kind": %[1]q, "plural": %[2]q},
		"versions": [{"name": "v1", "served": true, "storage": true,
			"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`, kind, plural))
	testbed.Eventually(s.T, "the resource "+plural, func() bool {
		status, _ := s.Try(http.MethodGet, "/apis/submariner.io/v1/"+plural+"?limit=1", "")
		return status == http.StatusOK
	})
}

func (s *site) record(collection string, into *[]version) {
	target := s.Server + collection + "watch=true&resourceVersion=0"
	request, err := http.NewRequestWithContext(testbed.Context(s.T), http.MethodGet, target, nil)
	testbed.Must(s.T, err)
	var response *http.Response
	testbed.Eventually(s.T, "a watch", func() bool { // a new resource's cache may not be ready
		response, err = s.Admin.RoundTrip(request)
		return err == nil && response.StatusCode == http.StatusOK
	})
	go func() {
		defer response.Body.Close()
		for events := json.NewDecoder(response.Body); ; {
			var event struct{ Object version }
			if events.Decode(&event) != nil {
				return
			}
			s.mu.Lock()
			*into = append(*into, event.Object)
			s.mu.Unlock()
		}
	}()
}

// node starts a sidecar and the program, which reach the API server through one link. Both get
// the settings.
func (s *site) node(name string, settings []string, flags ...string) *node {
	n := &node{name: name, sidecar: s.Sidecar(name, settings...)}
	n.Program = s.Program(append(n.sidecar.AppEnv(), settings...), append([]string{
		"--kubeconfig", s.Kubeconfig(n.sidecar.Link.URL, s.Token), "--cluster-id", s.Lease, "--node", name,
		"--namespace", s.Namespace, "--lease", s.Lease, "--egress-namespace", s.Lease,
	}, flags...)...)
	s.nodes = append(s.nodes, n)
	return n
}

func (s *site) addEndpoint(cluster, host string) (remove func()) {
	endpoints := "/apis/submariner.io/v1/namespaces/" + s.Namespace + "/endpoints"
	s.Do(http.MethodPost, endpoints, fmt.Sprintf(`{"apiVersion": "submariner.io/v1", "kind": "Endpoint",
		"metadata": {"name": "%[1]s-%[2]s"}, "spec": {"cluster_id": %[1]q, "hostname": %[2]q}}`, cluster, host))
	return func() { s.Do(http.MethodDelete, endpoints+"/"+cluster+"-"+host, "") }
}

func (s *site) makeGateway(n *node) (remove func()) { return s.addEndpoint(s.Lease, n.name) }

func (s *site) awaitLog(n *node, message string, count int) {
	s.T.Helper()
	testbed.Eventually(s.T, fmt.Sprintf("%s to log %q %d times", n.name, message, count),
		func() bool { return len(n.Logged(message)) >= count })
}

// wantAllServedBy waits until one term of that node has served every object, and audits the history.
func (s *site) wantAllServedBy(n *node) {
	s.T.Helper()
	testbed.Eventually(s.T, n.name+" to serve every object", func() bool {
		status, err := n.sidecar.Client().Status(testbed.Context(s.T))
		testbed.Must(s.T, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		served := map[string]bool{}
		for _, write := range s.writes {
			if write.Status.Token == status.Token && write.Status.HasRule {
				served[write.Metadata.Name] = true
			}
		}
		return len(served) == backlog
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.auditWrites()
	for _, n := range s.nodes {
		s.auditRules(n)
	}
}

// holderBy returns the holder in the last version of the Lease that passes the test.
func (s *site) holderBy(precedes func(lease version) bool) (holder string) {
	for _, lease := range s.leases {
		if precedes(lease) {
			holder = lease.holder()
		}
	}
	return holder
}

func (s *site) auditWrites() {
	owners, latest := map[string]string{}, int64(0)
	for _, write := range s.writes {
		name, status := write.Metadata.Name, write.Status
		if status.AllocatedIP == "" {
			continue
		}
		holder := s.holderBy(func(lease version) bool { return lease.order() < write.order() })
		if latest = max(latest, status.Token); status.Token < latest || status.Node != holder {
			s.T.Errorf("a stale write to %s: %+v, while %q held the Lease in term %d", name, status, holder, latest)
		}
		if owner, given := owners[status.AllocatedIP]; given && owner != name {
			s.T.Errorf("%s was given to %s and to %s", status.AllocatedIP, owner, name)
		}
		owners[status.AllocatedIP] = name
	}
}

func (s *site) auditRules(n *node) {
	var latest int64
	for _, rule := range n.Logged("rule added") {
		holder := s.holderBy(func(lease version) bool { return lease.Spec.RenewTime.Before(rule.Time) })
		if latest = max(latest, rule.Token); rule.Token < latest || holder != n.name {
			s.T.Errorf("%s added a rule after its release: %+v, while %q held the Lease", n.name, rule, holder)
		}
	}
}
