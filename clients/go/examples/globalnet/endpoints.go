package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

var (
	submariner = schema.GroupVersion{Group: "submariner.io", Version: "v1"}
	endpoints  = submariner.WithResource("endpoints")
)

// followGateway says, at each change of any Endpoint, whether one of them names this node.
func (m *monitor) followGateway(ctx context.Context) (<-chan bool, error) {
	client, err := dynamic.NewForConfig(m.config)
	if err != nil {
		return nil, err
	}
	isGateway := make(chan bool)
	ours := map[string]bool{}
	note := func(object any, exists bool) {
		name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object)
		if delete(ours, name); exists && m.isOurs(object.(*unstructured.Unstructured)) {
			ours[name] = true
		}
		select {
		case isGateway <- len(ours) > 0:
		case <-ctx.Done():
		}
	}
	informer, err := newInformer(client.Resource(endpoints).Namespace(m.namespace), cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { note(object, true) },
		UpdateFunc: func(_, object any) { note(object, true) },
		DeleteFunc: func(object any) { note(object, false) },
	})
	if err != nil {
		return nil, err
	}
	go informer.Run(ctx.Done())
	return isGateway, nil
}

func (m *monitor) isOurs(endpoint *unstructured.Unstructured) bool {
	cluster, _, _ := unstructured.NestedString(endpoint.Object, "spec", "cluster_id")
	host, _, _ := unstructured.NestedString(endpoint.Object, "spec", "hostname")
	return cluster == m.clusterID && host == m.node
}

func newInformer(objects dynamic.ResourceInterface, handler cache.ResourceEventHandler) (cache.SharedInformer, error) {
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListFunc: func(options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(context.TODO(), options)
		},
		WatchFunc: func(options metav1.ListOptions) (watch.Interface, error) {
			return objects.Watch(context.TODO(), options)
		},
	}, &unstructured.Unstructured{}, 0)
	_, err := informer.AddEventHandler(handler)
	return informer, err
}
