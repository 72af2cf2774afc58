package leaderelection_test

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
	"leasehold/clients/go/leaderelection"
	"leasehold/clients/go/leaseholdtest"
)

func TestAFollowerMayReviewAndDryRun(t *testing.T) {
	for _, encoding := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		t.Run(encoding, func(t *testing.T) {
			bed, ctx := testbed.New(t), context.TODO()
			bed.Do(http.MethodPost, "/api/v1/namespaces/"+bed.OwnNamespace()+"/configmaps", `{"metadata":{"name":"x"}}`)
			config := adminConfig(bed)
			config.ContentType = encoding
			config.Wrap(leasehold.Transport)
			client := kubernetes.NewForConfigOrDie(config)

			token := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: bed.AppToken}}
			_, err := client.AuthenticationV1().TokenReviews().Create(ctx, token, metav1.CreateOptions{})
			testbed.Must(t, err)
			rules := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: "x"}}
			_, err = client.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, rules, metav1.CreateOptions{})
			testbed.Must(t, err)

			objects, dry := client.CoreV1().ConfigMaps(bed.Lease), []string{metav1.DryRunAll}
			_, err = objects.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "y"}}, metav1.CreateOptions{DryRun: dry})
			testbed.Must(t, err)
			testbed.Must(t, objects.Delete(ctx, "x", metav1.DeleteOptions{DryRun: dry, GracePeriodSeconds: new(int64)}))
			wantRefusal(t, objects.Delete(ctx, "x", metav1.DeleteOptions{}))
			if list, err := objects.List(ctx, metav1.ListOptions{}); err != nil || len(list.Items) != 1 || list.Items[0].Name != "x" {
				t.Fatalf("got %v, %v", list, err)
			}
		})
	}
}

// upgrader agrees to any protocol, and then only listens. A test API server has no kubelet to exec on.
func upgrader(t *testing.T) (server *httptest.Server, opened, closed chan struct{}) {
	opened, closed = make(chan struct{}, 2), make(chan struct{}, 2)
	server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		accept := sha1.Sum([]byte(r.Header.Get("Sec-Websocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n"+
			"X-Stream-Protocol-Version: %s\r\nSec-Websocket-Protocol: v5.channel.k8s.io\r\nSec-Websocket-Accept: %s\r\n\r\n",
			r.Header.Get("Upgrade"), r.Header.Get("X-Stream-Protocol-Version"), base64.StdEncoding.EncodeToString(accept[:]))
		conn.Read(make([]byte, 1)) // the client has taken the connection over
		opened <- struct{}{}
		io.Copy(io.Discard, conn)
		closed <- struct{}{}
	}))
	t.Cleanup(server.Close)
	return server, opened, closed
}

func exec(executor remotecommand.Executor, err error) error {
	if err != nil {
		return err
	}
	input, typed := io.Pipe()
	defer typed.Close()
	go io.WriteString(typed, "typed")
	return executor.StreamWithContext(context.Background(), remotecommand.StreamOptions{Stdin: input})
}

var streams = map[string]func(*rest.Config, *url.URL) error{
	"WebSocket exec": func(config *rest.Config, target *url.URL) error {
		return exec(remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String()))
	},
	"SPDY exec": func(config *rest.Config, target *url.URL) error {
		return exec(remotecommand.NewSPDYExecutor(config, http.MethodGet, target))
	},
	"port-forward": func(config *rest.Config, target *url.URL) error {
		transport, upgrader, err := spdy.RoundTripperFor(config)
		if err != nil {
			return err
		}
		conn, _, err := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, target).Dial("portforward.k8s.io")
		if err == nil {
			_, err = conn.CreateStream(http.Header{})
		}
		return err
	},
}

func TestStreamsLastOnlyForTheirTerm(t *testing.T) {
	for name, stream := range streams {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, opened, closed := upgrader(t)
			target, _ := url.Parse(server.URL + "/api/v1/namespaces/n/pods/p/exec")
			fake, configs := leaseholdtest.New(t), make(chan *rest.Config)
			go fake.Client().Run(testbed.Context(t), func(term context.Context) error {
				configs <- leaderelection.TermConfig(term, &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
				<-term.Done()
				return nil
			})
			fake.Grant()
			config := testbed.Receive(t, configs, "a term")

			go stream(config, target)
			testbed.Receive(t, opened, "the stream to open")
			testbed.Throughout(t, 300*time.Millisecond, "it stays open", func() bool { return len(closed) == 0 })
			fake.Revoke(leasehold.Handover)
			testbed.Receive(t, closed, "the stream to close")

			// client-go doesn't always wrap the error.
			if err := stream(config, target); err == nil || !strings.Contains(err.Error(), leasehold.Handover.Error()) || len(opened) > 0 {
				t.Fatalf("after the term: %v", err)
			}
		})
	}
}
