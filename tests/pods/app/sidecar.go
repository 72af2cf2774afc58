package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

type answer struct {
	Token, ValidForMs, WaitedMs int64
	Revision                    string
	end                         time.Time
}

var sidecar = http.Client{Transport: &http.Transport{
	DialContext: func(context.Context, string, string) (net.Conn, error) {
		url := os.Getenv("LEASEHOLD_URL")
		if path, ok := strings.CutPrefix(url, "unix:"); ok {
			return net.Dial("unix", path)
		}
		return net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	},
}}

func ask(method, path string) (result answer, err error) {
	request := must(http.NewRequest(method, "http://localhost"+path, nil))
	if file := os.Getenv("LEASEHOLD_AUTH_FILE"); file != "" {
		secret := strings.TrimSpace(string(must(os.ReadFile(file))))
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	sent := time.Now()
	reply, err := sidecar.Do(request)
	if err != nil {
		return result, err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= 300 {
		return result, fmt.Errorf("%s %s: %s", method, path, reply.Status)
	}
	err = json.NewDecoder(reply.Body).Decode(&result)
	result.end = sent.Add(time.Duration(result.WaitedMs+result.ValidForMs) * time.Millisecond)
	return result, err
}
