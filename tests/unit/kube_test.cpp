#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "kube/containers.hpp"
#include "kube/lease.hpp"
#include "samples.hpp"

namespace leasehold::test::objects {
namespace {

using election::Author;
using Ended = election::PodView::Ended;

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
    "metadata": {"name": "demo", "uid": "u1", "resourceVersion": "7",
      "labels": {"team": "net", "leasehold/election": "true"},
      "annotations": {"note": "kept", "leasehold/history":
        "{\"changes\":[{\"from\":\"a\",\"to\":\"b\\\"\",\"reason\":\"handover\",\"time\":\"1970-01-01T00:00:00.000000Z\"}]}",
        "leasehold/last-transition":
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

constexpr const char* kWrittenAt = "2023-11-14T22:13:20Z";

Json entry(const char* manager, std::initializer_list<const char*> fields,
           const char* time = kWrittenAt) {
  Json made{{"manager", manager}, {"time", time}};
  for (const char* name : fields)
    made["fieldsV1"]["f:spec"][fmt::format("f:{}", name)] = Json::object();
  return made;
}

Json wrote_all(const char* manager, const char* time = kWrittenAt) {
  return entry(manager, {"holderIdentity", "leaseDurationSeconds", "renewTime", "leaseTransitions"},
               time);
}

Author author(const char* patch, const std::vector<Json>& entries) {
  Json lease = parse_json(kLease);
  lease.merge_patch(parse_json(patch));
  lease["metadata"]["managedFields"] = entries;
  return kube::decode_lease(std::move(lease), lease_name()).author;
}

TEST_CASE("a held record is leasehold's only if nothing else has written it since") {
  CHECK(author("{}", {wrote_all("leasehold")}) == Author::leasehold);
  CHECK(author("{}", {}) == Author::unknown);
  CHECK(author("{}", {wrote_all("helm")}) == Author::tool);
  const Json renewal = entry("leasehold", {"renewTime"});
  CHECK(author("{}", {renewal, entry("helm", {"leaseDurationSeconds"})}) == Author::unknown);
  CHECK(author("{}", {renewal, entry("helm", {"leaseDurationSeconds"}, "2023-11-14T22:13:19Z")}) ==
        Author::leasehold);
  CHECK(author(R"({"metadata":{"creationTimestamp":"2023-11-14T22:13:21Z"}})",
               {wrote_all("leasehold")}) == Author::leasehold);
  CHECK(author(R"({"metadata":{"creationTimestamp":"2023-11-14T22:13:22Z"}})",
               {wrote_all("leasehold")}) == Author::tool);
  CHECK(author(R"({"spec":{"holderIdentity":"node_1"}})", {wrote_all("app")}) == Author::unknown);
}

TEST_CASE("a release is an elector's only if it wrote all of it, in its own way") {
  constexpr const char* kReleased = R"({"spec":{"holderIdentity":""}})";
  CHECK(author(kReleased, {wrote_all("leasehold")}) == Author::leasehold);
  CHECK(
      author(
          R"({"metadata":{"creationTimestamp":"2023-11-14T22:13:21Z"},"spec":{"holderIdentity":""}})",
          {wrote_all("leasehold")}) == Author::tool);
  CHECK(author(kReleased, {wrote_all("kubectl-replace")}) == Author::tool);
  CHECK(author(kReleased, {entry("leasehold", {"renewTime", "leaseDurationSeconds"})}) ==
        Author::tool);

  constexpr const char* kByClientGo =
      R"({"spec":{"holderIdentity":"","acquireTime":"2023-11-14T22:13:20.000000Z"}})";
  CHECK(author(kByClientGo, {wrote_all("app")}) == Author::other_elector);
  CHECK(author(kByClientGo, {wrote_all("app", "2023-11-14T22:13:22Z")}) == Author::unknown);
  CHECK(author(kByClientGo, {entry("app", {"holderIdentity", "leaseDurationSeconds",
                                           "renewTime"})}) == Author::tool);
}

election::PodView pod_with(const std::string& patch, const std::string& app_container = "") {
  Json pod = parse_json(kPod);
  pod.merge_patch(parse_json(patch));
  return kube::view_of_pod(pod, {app_container, ":4041"});
}

TEST_CASE("only a native sidecar that outlasts every client is signalled in order") {
  CHECK(pod_with("{}").sidecar_stops_last);
  for (const char* patch :
       {R"({"spec":{"initContainers":null}})",
        R"({"spec":{"containers":[{"name":"app"},{"name":"twin","args":["--pod=a/b"]}]}})",
        R"({"spec":{"ephemeralContainers":[{"env":[{"name":"LEASEHOLD_URL"}]}]}})",
        R"({"spec":{"initContainers":[{"restartPolicy":"Always","env":[{"name":"LEASEHOLD_URL"}]},)"
        R"({"restartPolicy":"Always","env":[{"name":"LEASEHOLD_POD"}]}]}})"}) {
    CAPTURE(patch);
    CHECK_FALSE(pod_with(patch).sidecar_stops_last);
  }
}

TEST_CASE("an exit is final only if the kubelet will not restart the app") {
  const auto is_final = [](const char* policy, const char* exit) {
    const std::string patch =
        fmt::format(R"({{"spec":{{"restartPolicy":"{}"}},"status":{{"containerStatuses":)"
                    R"([{{"name":"app","state":{{"terminated":{}}}}}]}}}})",
                    policy, exit);
    return pod_with(patch).ended == Ended::everything;
  };
  CHECK(is_final("Never", R"({"exitCode":1})"));
  CHECK(is_final("OnFailure", R"({"exitCode":0})"));
  CHECK_FALSE(is_final("OnFailure", R"({"exitCode":1})"));
  CHECK_FALSE(is_final("Always", R"({"exitCode":0})"));
  CHECK_FALSE(is_final("Never", R"({"exitCode":137,"reason":"ContainerStatusUnknown"})"));
}

TEST_CASE("one container's exit counts only if it is known to be the whole app") {
  const auto first_has_exited = [](const char* first, const char* second, const char* name = "") {
    return pod_with(
        fmt::format(
            R"({{"spec":{{"restartPolicy":"Never","containers":[)"
            R"({{"name":"first","env":[{}]}},{{"name":"second","env":[{}]}}]}},)"
            R"("status":{{"containerStatuses":[{{"name":"first","state":{{"terminated":{{}}}}}},)"
            R"({{"name":"second","state":{{"running":{{}}}}}}]}}}})",
            first, second),
        name);
  };
  constexpr const char* kUrl = R"({"name":"LEASEHOLD_URL"})";
  CHECK(first_has_exited(kUrl, "").ended == Ended::app);
  CHECK(first_has_exited("", "", "first").ended == Ended::app);
  CHECK(first_has_exited("", kUrl).app_runs);
  CHECK(
      first_has_exited(kUrl, R"({"name":"LEASEHOLD_B_URL","value":"http://[::1]:4041"})").app_runs);
  CHECK(first_has_exited("", kUrl).ended == Ended::nothing);
  CHECK(first_has_exited("", "").ended == Ended::nothing);
  CHECK(first_has_exited(kUrl, kUrl).ended == Ended::nothing);
  CHECK(first_has_exited("", kUrl, "first").ended == Ended::nothing);
  CHECK(
      first_has_exited(R"({"name":"LEASEHOLD_URL"},{"name":"LEASEHOLD_APP_GUESSED"})", "").ended ==
      Ended::nothing);
}

}  // namespace
}  // namespace leasehold::test::objects
