package leasehold_test

import (
	"net/http"
	"strings"
	"testing"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
)

func TestOnlyRequestsThatChangeNothingPassAFollowersGate(t *testing.T) {
	const pod = "/api/v1/namespaces/n/pods/p"
	for _, c := range []struct {
		method, target, body string
		passes               bool
	}{
		{"POST", "/apis/authentication.k8s.io/v1/tokenreviews", "{}", true},
		{"POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}", true},
		{"POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "{}", true},
		{"POST", "/apis/authorization.k8s.io/v1/namespaces/n/localsubjectaccessreviews", "{}", true},
		{"POST", "/k8s/clusters/c/apis/authorization.k8s.io/v1/subjectaccessreviews", "{}", true},
		{"POST", "/apis/example.com/v1/tokenreviews", "{}", false},
		{"POST", pod + "/proxy/apis/authentication.k8s.io/v1/tokenreviews", "{}", false},

		{"POST", "/api/v1/namespaces?dryRun=All", "{}", true},
		{"PATCH", "/apis/apps/v1/namespaces/n/deployments/d/scale?dryRun=All", "{}", true},
		{"PUT", pod + "?dryRun=All", "{}", true},
		{"PUT", pod + "?dryRun=", "{}", false},
		{"POST", pod + "/exec?dryRun=All", "", false},
		{"POST", "/api/v1/nodes/n/proxy?dryRun=All", "", false},
		{"POST", "/orders?dryRun=All", "{}", false},

		{"DELETE", pod + "?dryRun=All", "", true},
		{"DELETE", pod, `{"dryRun":["All"]}`, true},
		{"DELETE", pod + "?dryRun=All", "{}", false},
		{"DELETE", pod, `{"DRYRUN":["All"]}`, false},
		{"DELETE", pod, "k8s\x00\x12\x07\x08\x01\x2a\x03All", true},
		{"DELETE", pod, "k8s\x00\x12\x05\x22\x03All", false},
		{"DELETE", pod, "k8s\x00\x12\x7f\x2a\x03All", false},
	} {
		follower := leasehold.WithGate(testbed.Context(t), nil)
		request, err := http.NewRequestWithContext(follower, c.method, "http://localhost"+c.target, strings.NewReader(c.body))
		testbed.Must(t, err)
		if err := roundTrip(leasehold.Transport(answering), request); (err == nil) != c.passes {
			t.Errorf("%s %s %q: %v", c.method, c.target, c.body, err)
		}
	}
}
