package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"
)

const (
	watchLifetime = 5 * time.Minute // bounds how long a dead connection goes unnoticed
	relistDelay   = time.Second
)

// Endpoints follows Submariner's Endpoint objects, as globalnet's informer does.
type Endpoints struct {
	API                 *http.Client
	Server, Namespace   string
	ClusterID, Hostname string
	Log                 *slog.Logger
}

type endpoint struct {
	Metadata struct{ Name string }
	Spec     struct {
		ClusterID string `json:"cluster_id"`
		Hostname  string
	}
}

// Follow says, at first and after each change of any Endpoint, whether one of them names this node.
func (e *Endpoints) Follow(ctx context.Context) <-chan bool {
	isGateway := make(chan bool)
	go func() {
		for ctx.Err() == nil {
			if err := e.listAndWatch(ctx, isGateway); err != nil && ctx.Err() == nil {
				e.Log.Warn("following Endpoints", "error", err)
			}
			sleep(ctx, relistDelay)
		}
	}()
	return isGateway
}

func (e *Endpoints) listAndWatch(ctx context.Context, isGateway chan<- bool) error {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()

	var list struct {
		Metadata struct{ ResourceVersion string }
		Items    []endpoint
	}
	body, err := e.get(ctx, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&list); err != nil {
		return err
	}
	ours := map[string]bool{}
	note := func(object endpoint, exists bool) {
		delete(ours, object.Metadata.Name)
		if exists && object.Spec.ClusterID == e.ClusterID && object.Spec.Hostname == e.Hostname {
			ours[object.Metadata.Name] = true
		}
	}
	for _, object := range list.Items {
		note(object, true)
	}

	watch, err := e.get(ctx, url.Values{"watch": {"true"}, "resourceVersion": {list.Metadata.ResourceVersion}})
	if err != nil {
		return err
	}
	defer watch.Close()
	for events := json.NewDecoder(watch); ; {
		select {
		case isGateway <- len(ours) > 0:
		case <-ctx.Done():
			return nil
		}
		var event struct {
			Type   string
			Object endpoint
		}
		err := events.Decode(&event)
		if ctx.Err() != nil || errors.Is(err, io.EOF) || event.Type == "ERROR" {
			return nil // watches end routinely
		}
		if err != nil {
			return err
		}
		note(event.Object, event.Type != "DELETED")
	}
}

func (e *Endpoints) get(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	target := fmt.Sprintf("%s/apis/submariner.io/v1/namespaces/%s/endpoints?%s",
		e.Server, url.PathEscape(e.Namespace), query.Encode())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := e.API.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("GET %s: %s", target, response.Status)
	}
	return response.Body, nil
}
