package main

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

// writeAfterFreeze passes /fence, freezes until SIGCONT, and then creates the ConfigMap name.
func writeAfterFreeze(name string) {
	thawed := make(chan os.Signal, 1)
	signal.Notify(thawed, syscall.SIGCONT)
	report(time.Now(), "started", 0)
	grant := must(ask("GET", "/fence?wait=5m"))
	report(time.Now(), "fenced", grant.Token)
	check(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
	<-thawed

	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(must(os.ReadFile(account + "ca.crt")))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	server := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	url := "https://" + server + "/api/v1/namespaces/" + string(must(os.ReadFile(account+"namespace"))) + "/configmaps"
	request := must(http.NewRequest("POST", url, strings.NewReader(`{"metadata":{"name":"`+name+`"}}`)))
	request.Header.Set("Authorization", "Bearer "+string(must(os.ReadFile(account+"token"))))
	reply := must(client.Do(request))
	report(time.Now(), "wrote: "+reply.Status+" "+string(must(io.ReadAll(reply.Body))), grant.Token)
	time.Sleep(time.Hour)
}
