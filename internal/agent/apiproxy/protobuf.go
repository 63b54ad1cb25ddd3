package apiproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assay/assay/internal/check/trace"
)

// protoCodec reads Kubernetes' protobuf by field number. Linking the generated types would make the
// agent, which is also every pod's pause process, several times larger.
type protoCodec struct{}

// Field numbers from the generated.proto files of k8s.io/apimachinery and k8s.io/api.
const (
	unknownType, unknownRaw     = 1, 2
	typeAPIVersion, typeKind    = 1, 2
	objectMetadata, listItems   = 1, 2
	listMetaVersion             = 2
	metaName, metaNamespace     = 1, 3
	metaUID, metaVersion        = 5, 6
	metaDeleted, metaAnnotation = 9, 12
	mapKey, mapValue            = 1, 2
	statusReason, statusDetails = 4, 5
	statusCode                  = 6
	detailsName, detailsUID     = 1, 6
	deleteConditions, deleteDry = 2, 5
	conditionUID, conditionRV   = 1, 2
	evictionOptions             = 2
	eventTypeField, eventObject = 1, 2
	extensionRaw                = 1
)

var (
	protoMagic     = []byte("k8s\x00")
	errBadProtobuf = errors.New("malformed protobuf")
)

// message is an encoded protobuf message. All the messages found inside one share its error.
type message struct {
	data []byte
	err  *error
}

func newMessage(data []byte) message { return message{data: data, err: new(error)} }

// values returns the encoded values of one field.
func (m message) values(field protowire.Number, wireType protowire.Type) [][]byte {
	var values [][]byte
	for rest := m.data; len(rest) > 0; {
		number, foundType, size := protowire.ConsumeField(rest)
		if size < 0 {
			*m.err = errBadProtobuf
			return nil
		}
		if number == field && foundType == wireType {
			_, _, tagSize := protowire.ConsumeTag(rest)
			values = append(values, rest[tagSize:size])
		}
		rest = rest[size:]
	}
	return values
}

func (m message) all(field protowire.Number) []message {
	var messages []message
	for _, value := range m.values(field, protowire.BytesType) {
		data, _ := protowire.ConsumeBytes(value)
		messages = append(messages, message{data: data, err: m.err})
	}
	return messages
}

func (m message) get(field protowire.Number) message {
	if all := m.all(field); len(all) > 0 {
		return all[len(all)-1]
	}
	return message{err: m.err}
}

func (m message) text(field protowire.Number) string { return string(m.get(field).data) }

func (m message) number(field protowire.Number) int {
	for _, value := range m.values(field, protowire.VarintType) {
		n, _ := protowire.ConsumeVarint(value)
		return int(n)
	}
	return 0
}

func (m message) object() trace.Object {
	meta := m.get(objectMetadata)
	return trace.Object{
		Namespace: meta.text(metaNamespace), Name: meta.text(metaName), UID: meta.text(metaUID),
		Version: meta.text(metaVersion), Deleting: len(meta.get(metaDeleted).data) > 0,
	}
}

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

// unwrap opens the envelope that gives an object's type.
func unwrap(body []byte) (apiVersion, kind string, content message) {
	data, ok := bytes.CutPrefix(body, protoMagic)
	envelope := newMessage(data)
	if !ok {
		*envelope.err = errBadProtobuf
	}
	typeMeta := envelope.get(unknownType)
	return typeMeta.text(typeAPIVersion), typeMeta.text(typeKind), envelope.get(unknownRaw)
}

func wrap(apiVersion, kind string, content []byte) []byte {
	typeMeta := field(unknownType, field(typeAPIVersion, []byte(apiVersion)), field(typeKind, []byte(kind)))
	return slices.Concat(protoMagic, typeMeta, field(unknownRaw, content))
}

func (protoCodec) summarize(body []byte, list bool) (summary, error) {
	_, kind, m := unwrap(body)
	var s summary
	switch {
	case kind == "Status":
		s.code, s.reason = m.number(statusCode), m.text(statusReason)
		if details := m.get(statusDetails); details.text(detailsUID) != "" {
			s.add(trace.Object{Name: details.text(detailsName), UID: details.text(detailsUID)})
		}
	case list:
		s.version = m.get(objectMetadata).text(listMetaVersion)
		for _, item := range m.all(listItems) {
			s.add(item.object())
		}
	default:
		object := m.object()
		s.version = object.Version
		s.add(object)
	}
	return s, *m.err
}

func (protoCodec) deleteOptions(body []byte, eviction bool) (deleteOptions, error) {
	_, _, m := unwrap(body)
	if eviction {
		m = m.get(evictionOptions)
	}
	conditions := m.get(deleteConditions)
	options := deleteOptions{Preconditions: trace.Preconditions{UID: conditions.text(conditionUID), ResourceVersion: conditions.text(conditionRV)}}
	for _, mode := range m.all(deleteDry) {
		options.DryRun = append(options.DryRun, string(mode.data))
	}
	return options, *m.err
}

func (protoCodec) split(list []byte) (items [][]byte, bookmark []byte, err error) {
	apiVersion, kind, m := unwrap(list)
	kind = strings.TrimSuffix(kind, "List")
	for _, item := range m.all(listItems) {
		items = append(items, wrap(apiVersion, kind, item.data))
	}
	meta := field(objectMetadata,
		field(metaVersion, m.get(objectMetadata).get(listMetaVersion).data),
		field(metaAnnotation, field(mapKey, []byte(initialEventsEnd)), field(mapValue, []byte("true"))))
	return items, wrap(apiVersion, kind, meta), *m.err
}

const lengthPrefix = 4

func (protoCodec) readEvent(r *bufio.Reader) (event, error) {
	prefix := make([]byte, lengthPrefix)
	if _, err := io.ReadFull(r, prefix); err != nil {
		return event{}, err
	}
	size := binary.BigEndian.Uint32(prefix)
	if size > maxBody {
		return event{}, errEventTooLarge
	}
	wire := slices.Concat(prefix, make([]byte, size))
	if _, err := io.ReadFull(r, wire[lengthPrefix:]); err != nil {
		return event{}, io.ErrUnexpectedEOF
	}
	m := newMessage(wire[lengthPrefix:])
	e := event{eventType: m.text(eventTypeField), object: m.get(eventObject).get(extensionRaw).data, wire: wire}
	return e, *m.err
}

func (protoCodec) frame(eventType string, object []byte) []byte {
	body := slices.Concat(field(eventTypeField, []byte(eventType)), field(eventObject, field(extensionRaw, object)))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}
