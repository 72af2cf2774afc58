package leaderelection

import clientgo "k8s.io/client-go/tools/leaderelection"

// The rest of client-go's package, so that only the import changes.

type (
	LeaderElectionConfig = clientgo.LeaderElectionConfig
	LeaderCallbacks      = clientgo.LeaderCallbacks
	HealthzAdaptor       = clientgo.HealthzAdaptor
	LeaderMetric         = clientgo.LeaderMetric
	MetricsProvider      = clientgo.MetricsProvider
)

const JitterFactor = clientgo.JitterFactor

var (
	NewLeaderHealthzAdaptor = clientgo.NewLeaderHealthzAdaptor
	SetProvider             = clientgo.SetProvider
)
