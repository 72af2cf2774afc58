package leasehold

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
)

var (
	// Some servers put a prefix before the API. The first match counts, because what follows a
	// proxy subresource can look like anything.
	apiRoot = regexp.MustCompile(`/apis?/.*`)

	reviewPath = regexp.MustCompile(`^/apis/(authentication|authorization)\.k8s\.io/[^/]+(/namespaces/[^/]+)?/` +
		`(token|selfsubject|(self|local)?subjectaccess|selfsubjectrules)reviews$`)

	// Other subresources, such as exec and proxy, ignore dryRun and act.
	dryRunPath = regexp.MustCompile(`^/(api|apis/[^/]+)/[^/]+(/namespaces/[^/]+)?/[^/]+` +
		`(/[^/]+(/(status|scale|eviction|binding|approval|resize|ephemeralcontainers))?)?$`)
)

// changesNothing is true of reads, and of Kubernetes' reviews and dry runs.
func changesNothing(request *http.Request) bool {
	if asksForUpgrade(request) {
		return false
	}
	resource := apiRoot.FindString(path.Clean(request.URL.Path))
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions:
		return true
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return request.Method == http.MethodPost && reviewPath.MatchString(resource) ||
			dryRunPath.MatchString(resource) && slices.Equal(dryRunOf(request), []string{"All"})
	}
	return false
}

func dryRunOf(request *http.Request) []string {
	if request.Method != http.MethodDelete || request.Body == nil || request.Body == http.NoBody {
		return request.URL.Query()["dryRun"]
	}
	// The API server takes a deletion's options from its body, and then ignores the query.
	if request.GetBody == nil {
		return nil
	}
	body, err := request.GetBody()
	if err != nil {
		return nil
	}
	defer body.Close()
	options, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil {
		return nil
	}
	return dryRunOfDeleteOptions(options)
}

func dryRunOfDeleteOptions(encoded []byte) (dryRun []string) {
	const envelopeRaw, optionsDryRun = 2, 5 // field numbers in runtime.Unknown and DeleteOptions
	if envelope, isProtobuf := bytes.CutPrefix(encoded, []byte("k8s\x00")); isProtobuf {
		if raw := protobufStrings(envelope, envelopeRaw); len(raw) == 1 {
			return protobufStrings([]byte(raw[0]), optionsDryRun)
		}
		return nil
	}
	var fields map[string]json.RawMessage // a struct would match any case, unlike the API server
	if json.Unmarshal(encoded, &fields) != nil || json.Unmarshal(fields["dryRun"], &dryRun) != nil {
		return nil
	}
	return dryRun
}

// protobufStrings returns a field's values, or none if the message has anything unexpected.
func protobufStrings(message []byte, field uint64) (values []string) {
	const varint, lengthDelimited = 0, 2
	for reader := bytes.NewBuffer(message); reader.Len() > 0; {
		key, keyErr := binary.ReadUvarint(reader)
		number, err := binary.ReadUvarint(reader)
		switch wireType := key & 7; {
		case keyErr != nil || err != nil:
			return nil
		case wireType == varint:
		case wireType != lengthDelimited || number > uint64(reader.Len()):
			return nil
		default:
			if value := reader.Next(int(number)); key>>3 == field {
				values = append(values, string(value))
			}
		}
	}
	return values
}
