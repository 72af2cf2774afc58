#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "kube/lease.hpp"
#include "samples.hpp"

namespace leasehold::test::objects {
namespace {

using kube::Json;
using kube::parse_json;

TEST_CASE("a write keeps all that is not ours, and carries its preconditions") {
  const Json written =
      parse_json(kube::encode_lease({.operation = election::Operation::acquire,
                                     .base = kube::decode_lease(parse_json(kLease), lease_name()),
                                     .holder = "b\"_lh-2",
                                     .duration = 15s,
                                     .clear_handover = true,
                                     .transition = {{"a", "b\"", "handover"}}},
                                    lease_name()));
  CHECK(written == R"({
    "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
    "metadata": {"name": "demo", "uid": "u1", "resourceVersion": "7", "labels": {"team": "net"},
      "annotations": {"note": "kept", "leasehold/last-transition":
        "{\"from\":\"a\",\"to\":\"b\\\"\",\"reason\":\"handover\",\"time\":\"1970-01-01T00:00:00.000000Z\"}"}},
    "spec": {"holderIdentity": "b\"_lh-2", "leaseDurationSeconds": 15, "leaseTransitions": 5,
      "acquireTime": "1970-01-01T00:00:00.000000Z", "renewTime": "1970-01-01T00:00:00.000000Z",
      "future": {"field": [1, 2]}}})"_json);
}

TEST_CASE("only the spec counts as a change, and spoilt annotations are ignored") {
  const auto before = kube::decode_lease(parse_json(kLease), lease_name());
  CHECK(before.settling == 3s);
  Json lease = parse_json(kLease);
  lease["metadata"]["annotations"] = {{"leasehold/last-transition", "["},
                                      {"leasehold/settling", "-1"}};
  const auto edited = kube::decode_lease(Json(lease), lease_name());
  CHECK(edited.spec_digest == before.spec_digest);
  CHECK(edited.settling == 0s);
  lease["spec"]["renewTime"] = "2023-11-14T22:13:20.000001Z";
  CHECK(kube::decode_lease(Json(lease), lease_name()).spec_digest != before.spec_digest);
  lease["spec"]["holderIdentity"] = "";
  CHECK_FALSE(kube::decode_lease(Json(lease), lease_name()).transition.has_value());
}

TEST_CASE("a holder of the wrong type is an error, never a free Lease") {
  for (const char* patch : {R"({"spec":{"holderIdentity":5}})", R"({"spec":[]})",
                            R"({"spec":{"leaseDurationSeconds":18446744073709551615}})",
                            R"({"metadata":{"uid":null}})", R"({"metadata":{"name":"other"}})"}) {
    Json lease = parse_json(kLease);
    lease.merge_patch(parse_json(patch));
    CAPTURE(patch);
    CHECK_THROWS_AS(kube::decode_lease(std::move(lease), lease_name()), Error);
  }
}

TEST_CASE("JSON beyond the limits is refused, but brackets in strings don't count") {
  const auto nested = [](std::size_t depth) {
    return R"({"a":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  CHECK_NOTHROW(parse_json(nested(64)));
  CHECK_THROWS_WITH(parse_json(nested(65)), doctest::Contains("nested"));
  CHECK_NOTHROW(parse_json(R"({"a":"\")" + std::string(100, '[') + R"("})"));
  CHECK_THROWS_WITH(parse_json(std::string(200'001, ',')), doctest::Contains("values"));
}

kube::PodFacts pod_with(const char* patch) {
  Json pod = parse_json(kPod);
  pod.merge_patch(parse_json(patch));
  return kube::decode_pod(pod, own_pod());
}

TEST_CASE("only a native sidecar in a deleted Pod is signalled in order") {
  CHECK(pod_with("{}").ordered_shutdown_until == WallTime{1'700'000'000s - 2s});
  for (const char* patch :
       {R"({"metadata":{"deletionTimestamp":null}})", R"({"spec":{"initContainers":null}})",
        R"({"spec":{"containers":[{"name":"app"},{"name":"twin","args":["--pod=a/b"]}]}})",
        R"({"status":{"reason":"Evicted"}})",
        R"({"status":{"conditions":[{"reason":"TerminationByKubelet"}]}})"}) {
    CAPTURE(patch);
    CHECK(pod_with(patch).ordered_shutdown_until == WallTime::min());
  }
}

TEST_CASE("an exit is final only if the kubelet will not restart the app") {
  const auto is_final = [](const char* policy, const char* exit) {
    const std::string patch =
        fmt::format(R"({{"spec":{{"restartPolicy":"{}"}},"status":{{"containerStatuses":)"
                    R"([{{"name":"app","state":{{"terminated":{}}}}}]}}}})",
                    policy, exit);
    return pod_with(patch.c_str()).view.app == election::PodView::App::finished;
  };
  CHECK(is_final("Never", R"({"exitCode":1})"));
  CHECK(is_final("OnFailure", R"({"exitCode":0})"));
  CHECK_FALSE(is_final("OnFailure", R"({"exitCode":1})"));
  CHECK_FALSE(is_final("Always", R"({"exitCode":0})"));
  CHECK_FALSE(is_final("Never", R"({"exitCode":137,"reason":"ContainerStatusUnknown"})"));
}

}  // namespace
}  // namespace leasehold::test::objects
