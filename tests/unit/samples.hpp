#pragma once

#include "kube/pod.hpp"

namespace leasehold::test {

inline kube::ObjectName lease_name() { return {&kube::kLeases, "default", "demo"}; }
inline kube::OwnPod own_pod() {
  return {{&kube::kPods, "default", "pod-a"}, {}, {"role", "leader"}};
}

inline constexpr const char* kLease =
    R"({"metadata":{"name":"demo","uid":"u1","resourceVersion":"7","labels":{"team":"net"},)"
    R"("managedFields":[{"manager":"leasehold","time":"2023-11-14T22:13:20Z","fieldsV1":)"
    R"({"f:spec":{"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:renewTime":{}}}}],)"
    R"("annotations":{"note":"kept","leasehold/handover-to":"b","leasehold/settling":"3",)"
    R"("leasehold/last-transition":"{\"from\":\"x\",\"to\":\"a\",\"reason\":\"expired\"}"}},)"
    R"("spec":{"holderIdentity":"a_lh-1","leaseDurationSeconds":20,"leaseTransitions":4,)"
    R"("renewTime":"2023-11-14T22:13:20.000000Z","future":{"field":[1,2]}}})";

inline constexpr const char* kPod =
    R"({"metadata":{"name":"pod-a","uid":"p1","resourceVersion":"9","labels":{"role":"leader"},)"
    R"("deletionTimestamp":"2023-11-14T22:13:20Z"},)"
    R"("spec":{"restartPolicy":"Always","containers":[{"name":"app"}],"initContainers":[)"
    R"({"name":"leasehold","restartPolicy":"Always","env":[{"name":"LEASEHOLD_POD"}]}]},)"
    R"("status":{"conditions":[{"reason":"x"}],)"
    R"("containerStatuses":[{"name":"app","restartCount":2,"state":{"running":{}}}]}})";

}  // namespace leasehold::test
