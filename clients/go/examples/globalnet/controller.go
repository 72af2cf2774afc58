package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	leasehold "leasehold/clients/go"
)

var egressIPs = submariner.WithResource("globalegressips")

// A controller gives out addresses during one term. It has the habits of globalnet's on purpose,
// to show that they do no harm: it writes with context.TODO(), its worker goes on emptying the
// queue after stop has returned, and stop blocks if it never started.
type controller struct {
	term   context.Context
	filter *packetFilter
	node   string

	objects dynamic.NamespaceableResourceInterface
	queue   workqueue.TypedRateLimitingInterface[cache.ObjectName]
	cidr    netip.Prefix
	given   map[cache.ObjectName]netip.Addr
	highest netip.Addr

	stopping, stopped chan struct{}
}

func newController(term context.Context, filter *packetFilter, node string) *controller {
	return &controller{
		term: term, filter: filter, node: node,
		queue:    workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[cache.ObjectName]()),
		given:    map[cache.ObjectName]netip.Addr{},
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
}

func (c *controller) start(config *rest.Config, namespace, cidr string) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	c.objects = client.Resource(egressIPs)
	if err := c.loadPool(namespace, cidr); err != nil {
		return err
	}
	informer, err := newInformer(c.objects.Namespace(namespace), cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { // in another order in each term, as in globalnet
			c.queue.AddAfter(cache.MetaObjectToName(object.(metav1.Object)), rand.N(20*time.Millisecond))
		},
	})
	if err != nil {
		return err
	}
	go c.work()
	go func() {
		informer.Run(c.stopping)
		c.queue.ShutDown()
		close(c.stopped)
	}()
	return nil
}

func (c *controller) stop() {
	close(c.stopping)
	<-c.stopped
}

// loadPool reads what earlier terms gave out. A write of theirs after this would go unseen, and its
// address would be given out again.
func (c *controller) loadPool(namespace, cidr string) (err error) {
	if c.cidr, err = netip.ParsePrefix(cidr); err != nil {
		return err
	}
	list, err := c.objects.Namespace(namespace).List(context.TODO(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	c.highest = c.cidr.Addr()
	for _, object := range list.Items {
		text, _, _ := unstructured.NestedString(object.Object, "status", "allocatedIP")
		if address, err := netip.ParseAddr(text); err == nil {
			c.give(cache.MetaObjectToName(&object), address)
		}
	}
	return nil
}

func (c *controller) give(name cache.ObjectName, address netip.Addr) {
	c.given[name] = address
	if c.highest.Less(address) {
		c.highest = address
	}
}

func (c *controller) work() {
	for {
		name, shutDown := c.queue.Get()
		if shutDown {
			return
		}
		if err := c.sync(name); apierrors.IsNotFound(err) || err == nil {
			c.queue.Forget(name)
		} else {
			slog.Warn("not synced", "name", name.String(), "error", err)
			c.queue.AddRateLimited(name)
		}
		c.queue.Done(name)
	}
}

type egressStatus struct {
	AllocatedIP string `json:"allocatedIP"`
	HasRule     bool   `json:"hasRule"`
	Node        string `json:"node"`
	Token       int64  `json:"token"`
}

func (c *controller) sync(name cache.ObjectName) error {
	if !c.given[name].IsValid() {
		if !c.cidr.Contains(c.highest.Next()) {
			return fmt.Errorf("%v has no address left", c.cidr)
		}
		c.give(name, c.highest.Next())
	}
	status := egressStatus{AllocatedIP: c.given[name].String(), Node: c.node}
	status.Token, _ = leasehold.Token(c.term)
	ruleErr := c.filter.addRule(c.term, name.String(), status.AllocatedIP)
	status.HasRule = ruleErr == nil
	patch, _ := json.Marshal(map[string]any{"status": status}) // strings and numbers can't fail
	_, err := c.objects.Namespace(name.Namespace).Patch(context.TODO(), name.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return errors.Join(ruleErr, err)
}
