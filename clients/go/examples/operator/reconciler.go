package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const annotation = "example.com/reconciled-by"

// A Reconciler writes its name on each ConfigMap. It knows nothing of leasehold.
type Reconciler struct {
	client.Client
	Name   string
	Resync time.Duration
}

func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(r)
}

func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctrl.LoggerFrom(ctx).Info("reconciling")
	var object corev1.ConfigMap
	if err := r.Get(ctx, request.NamespacedName, &object); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if object.Annotations[annotation] != r.Name {
		patch := client.MergeFrom(object.DeepCopy())
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, annotation, r.Name)
		if err := r.Patch(ctx, &object, patch); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	return ctrl.Result{RequeueAfter: r.Resync}, nil
}
