/* The stand-in's rules for message properties: types, companions and buffers. */
#include "standin.h"

#define BYTES (VT_VECTOR | VT_UI1)
enum { READ = 1, WRITE = 2, BOTH = 3 };

static const struct rule {
    VARTYPE type;
    int use;
    PROPID length;     /* the companion that must be asked for too */
    HRESULT too_small;
} rules[PROPS] = {
#define SCALAR(id, type, use) [PROPID_M_##id] = {type, use}
#define BUFFER(id, length, type, use, error) \
    [PROPID_M_##id] = {type, use, PROPID_M_##length, MQ_ERROR_##error}, SCALAR(length, VT_UI4, READ)
    SCALAR(CLASS, VT_UI2, READ), SCALAR(LOOKUPID, VT_UI8, READ),
    SCALAR(MSGID, BYTES, BOTH), SCALAR(CORRELATIONID, BYTES, BOTH), SCALAR(XACTID, BYTES, READ),
    SCALAR(SRC_MACHINE_ID, VT_CLSID, READ), SCALAR(CONNECTOR_TYPE, VT_CLSID, BOTH),
    SCALAR(PRIORITY, VT_UI1, BOTH), SCALAR(DELIVERY, VT_UI1, BOTH), SCALAR(ACKNOWLEDGE, VT_UI1, BOTH),
    SCALAR(JOURNAL, VT_UI1, BOTH), SCALAR(TRACE, VT_UI1, BOTH),
    SCALAR(AUTHENTICATED, VT_UI1, READ), SCALAR(AUTHENTICATED_EX, VT_UI1, READ),
    SCALAR(FIRST_IN_XACT, VT_UI1, READ), SCALAR(LAST_IN_XACT, VT_UI1, READ),
    SCALAR(APPSPECIFIC, VT_UI4, BOTH), SCALAR(BODY_TYPE, VT_UI4, BOTH), SCALAR(VERSION, VT_UI4, READ),
    SCALAR(TIME_TO_REACH_QUEUE, VT_UI4, BOTH), SCALAR(TIME_TO_BE_RECEIVED, VT_UI4, BOTH),
    SCALAR(SENTTIME, VT_UI4, READ), SCALAR(ARRIVEDTIME, VT_UI4, READ),
    SCALAR(SENDERID_TYPE, VT_UI4, BOTH), SCALAR(PRIV_LEVEL, VT_UI4, BOTH), SCALAR(AUTH_LEVEL, VT_UI4, WRITE),
    SCALAR(HASH_ALG, VT_UI4, BOTH), SCALAR(ENCRYPTION_ALG, VT_UI4, BOTH), SCALAR(PROV_TYPE, VT_UI4, READ),
    SCALAR(ABORT_COUNT, VT_UI4, READ), SCALAR(MOVE_COUNT, VT_UI4, READ),
    BUFFER(BODY, BODY_SIZE, BYTES, BOTH, BUFFER_OVERFLOW),
    BUFFER(EXTENSION, EXTENSION_LEN, BYTES, BOTH, BUFFER_OVERFLOW),
    BUFFER(COMPOUND_MESSAGE, COMPOUND_MESSAGE_SIZE, BYTES, READ, BUFFER_OVERFLOW),
    BUFFER(SENDERID, SENDERID_LEN, BYTES, READ, SENDERID_BUFFER_TOO_SMALL),
    BUFFER(SENDER_CERT, SENDER_CERT_LEN, BYTES, BOTH, SENDER_CERT_BUFFER_TOO_SMALL),
    BUFFER(DEST_SYMM_KEY, DEST_SYMM_KEY_LEN, BYTES, READ, SYMM_KEY_BUFFER_TOO_SMALL),
    BUFFER(SIGNATURE, SIGNATURE_LEN, BYTES, READ, SIGNATURE_BUFFER_TOO_SMALL),
    BUFFER(LABEL, LABEL_LEN, VT_LPWSTR, BOTH, LABEL_BUFFER_TOO_SMALL),
    BUFFER(PROV_NAME, PROV_NAME_LEN, VT_LPWSTR, READ, PROV_NAME_BUFFER_TOO_SMALL),
    BUFFER(SOAP_ENVELOPE, SOAP_ENVELOPE_LEN, VT_LPWSTR, READ, BUFFER_OVERFLOW),
    BUFFER(RESP_QUEUE, RESP_QUEUE_LEN, VT_LPWSTR, BOTH, FORMATNAME_BUFFER_TOO_SMALL),
    BUFFER(RESP_FORMAT_NAME, RESP_FORMAT_NAME_LEN, VT_LPWSTR, BOTH, FORMATNAME_BUFFER_TOO_SMALL),
    BUFFER(ADMIN_QUEUE, ADMIN_QUEUE_LEN, VT_LPWSTR, BOTH, FORMATNAME_BUFFER_TOO_SMALL),
    BUFFER(DEST_QUEUE, DEST_QUEUE_LEN, VT_LPWSTR, READ, FORMATNAME_BUFFER_TOO_SMALL),
    BUFFER(DEST_FORMAT_NAME, DEST_FORMAT_NAME_LEN, VT_LPWSTR, READ, FORMATNAME_BUFFER_TOO_SMALL),
    BUFFER(XACT_STATUS_QUEUE, XACT_STATUS_QUEUE_LEN, VT_LPWSTR, READ, FORMATNAME_BUFFER_TOO_SMALL),
    BUFFER(DEADLETTER_QUEUE, DEADLETTER_QUEUE_LEN, VT_LPWSTR, BOTH, FORMATNAME_BUFFER_TOO_SMALL),
};

static MQPROPVARIANT *value_of(MQMSGPROPS *props, PROPID id) {
    for (DWORD i = 0; i < props->cProp; i++)
        if (props->aPropID[i] == id) return &props->aPropVar[i];
    return NULL;
}

static HRESULT check_sent_values(MQMSGPROPS *props) {
    MQPROPVARIANT *v;
    if ((v = value_of(props, PROPID_M_PRIORITY))) REQUIRE(v->bVal <= MQ_MAX_PRIORITY);
    if ((v = value_of(props, PROPID_M_DELIVERY))) REQUIRE(v->bVal <= MQMSG_DELIVERY_RECOVERABLE);
    if ((v = value_of(props, PROPID_M_JOURNAL))) REQUIRE(v->bVal <= (MQMSG_DEADLETTER | MQMSG_JOURNAL));
    if ((v = value_of(props, PROPID_M_SENDERID_TYPE))) REQUIRE(v->ulVal <= MQMSG_SENDERID_TYPE_SID);
    if ((v = value_of(props, PROPID_M_AUTH_LEVEL))) REQUIRE(v->ulVal <= MQMSG_AUTH_LEVEL_ALWAYS);
    if (v && v->ulVal && mode_is("nocert")) return MQ_ERROR_NO_INTERNAL_USER_CERT;
    if (value_of(props, PROPID_M_DEADLETTER_QUEUE)) REQUIRE((v = value_of(props, PROPID_M_JOURNAL)) && v->bVal & MQMSG_DEADLETTER);
    if ((v = value_of(props, PROPID_M_ACKNOWLEDGE))) REQUIRE(!v->bVal || value_of(props, PROPID_M_ADMIN_QUEUE));
    REQUIRE(!value_of(props, PROPID_M_RESP_QUEUE) || !value_of(props, PROPID_M_RESP_FORMAT_NAME));
    if ((v = value_of(props, PROPID_M_LABEL)) && wcslen(v->pwszVal) >= MQ_MAX_MSG_LABEL_LEN) return MQ_ERROR_LABEL_TOO_LONG;
    if ((v = value_of(props, PROPID_M_BODY)) && v->caub.cElems > (4 << 20) - 256) return MQ_ERROR_INSUFFICIENT_RESOURCES;
    return MQ_OK;
}

HRESULT check_properties(MQMSGPROPS *props, BOOL sending) {
    BOOL terse = mode_is("terse"), old = terse || mode_is("msmq3");
    REQUIRE(props && props->cProp > 0 && props->aPropID && props->aPropVar && props->aStatus);
    for (DWORD i = 0; i < props->cProp; i++) {
        PROPID id = props->aPropID[i];
        MQPROPVARIANT *v = &props->aPropVar[i];
        REQUIRE(id < PROPS && rules[id].use & (sending ? WRITE : READ));
        REQUIRE(v->vt == rules[id].type);
        REQUIRE(value_of(props, id) == v);
        REQUIRE(sending || !rules[id].length || value_of(props, rules[id].length));
        if (v->vt == BYTES) REQUIRE(!IsBadWritePtr(v->caub.pElems, v->caub.cElems));
        if (v->vt == BYTES && !rules[id].length) REQUIRE(v->caub.cElems == PROPID_M_MSGID_SIZE);
        if (v->vt == VT_LPWSTR || v->vt == VT_CLSID) REQUIRE(v->pwszVal != NULL);
        props->aStatus[i] = MQ_OK;
        if (mode_is("odd") && id > PROPID_M_SOAP_BODY) return MQ_ERROR_INVALID_PARAMETER;
        if (mode_is("odd") && id == PROPID_M_RESP_FORMAT_NAME && value_of(props, PROPID_M_RESP_QUEUE)) return MQ_ERROR_PROPERTIES_CONFLICT;
        if (old && id > PROPID_M_SOAP_BODY) {
            if (terse) return MQ_ERROR_ILLEGAL_PROPID;
            props->aStatus[i] = MQ_ERROR_ILLEGAL_PROPID;
            return MQ_ERROR_PROPERTY;
        }
    }
    return sending ? check_sent_values(props) : MQ_OK;
}

/* identify adds what the service knows of the sender: S-1-5-21-1-2-3-1001, and filler for a signature and its certificate. */
static void identify(Message *m) {
    static const DWORD sid[] = {0x0501, 0x05000000, 21, 1, 2, 3, 1001};
    BYTE filler[700];
    memset(filler, 0x5A, sizeof filler);
    if (m->number[PROPID_M_SENDERID_TYPE] == MQMSG_SENDERID_TYPE_SID) put(m, PROPID_M_SENDERID, sid, sizeof sid);
    if (m->number[PROPID_M_AUTH_LEVEL] == MQMSG_AUTH_LEVEL_NONE) return;
    put(m, PROPID_M_SIGNATURE, filler, 128);
    put(m, PROPID_M_SENDER_CERT, filler, sizeof filler);
}

void store_properties(Message *m, MQMSGPROPS *props) {
    for (DWORD i = 0; i < props->cProp; i++) {
        PROPID id = props->aPropID[i];
        MQPROPVARIANT *v = &props->aPropVar[i];
        if (id == PROPID_M_MSGID) memcpy(v->caub.pElems, AT(m->data[id].at), PROPID_M_MSGID_SIZE);
        else if (v->vt == BYTES) put(m, id, v->caub.pElems, v->caub.cElems);
        else if (v->vt == VT_LPWSTR) put_text(m, id, v->pwszVal);
        else if (v->vt == VT_CLSID) put(m, id, v->puuid, sizeof(GUID));
        else m->number[id] = v->vt == VT_UI1 ? v->bVal : v->ulVal;
    }
    identify(m);
}

ULONG time_left(Message *m, PROPID timer) {
    ULONG lifetime = m->number[timer], age = time(NULL) - m->number[PROPID_M_SENTTIME];
    return lifetime == INFINITE ? lifetime : lifetime - min(lifetime, age);
}

/* load_buffer copies as much as fits, and reports the length needed. A string's length counts its terminator. */
static HRESULT load_buffer(Message *m, PROPID id, MQPROPVARIANT *v, MQPROPVARIANT *length) {
    BOOL text = v->vt == VT_LPWSTR;
    DWORD room = text ? length->ulVal * sizeof(WCHAR) : v->caub.cElems, bytes = m->data[id].bytes;
    if (text) REQUIRE(room > 0 && !IsBadWritePtr(v->pwszVal, room));
    memcpy(text ? (void *)v->pwszVal : v->caub.pElems, AT(m->data[id].at), min(room, bytes));
    if (bytes <= room || !mode_is("terse")) length->ulVal = text ? bytes / sizeof(WCHAR) : bytes;
    return bytes > room ? rules[id].too_small : MQ_OK;
}

HRESULT load_properties(Message *m, MQMSGPROPS *props) {
    HRESULT result = MQ_OK;
    for (DWORD i = 0; i < props->cProp; i++) {
        PROPID id = props->aPropID[i];
        MQPROPVARIANT *v = &props->aPropVar[i];
        if (id == PROPID_M_BODY && mode_is("nobody")) {
            props->aStatus[i] = result = MQ_INFORMATION_PROPERTY_IGNORED;
        } else if (rules[id].length) {
            props->aStatus[i] = load_buffer(m, id, v, value_of(props, rules[id].length));
            if (result == MQ_OK) result = props->aStatus[i];
        } else if (v->vt == BYTES || v->vt == VT_CLSID) {
            void *into = v->vt == BYTES ? (void *)v->caub.pElems : v->puuid;
            memset(into, 0, v->vt == BYTES ? PROPID_M_MSGID_SIZE : sizeof(GUID));
            memcpy(into, AT(m->data[id].at), m->data[id].bytes);
        } else if (rules[id - 1].length != id) {
            v->uhVal.QuadPart = 0xDEADBEEFDEADBEEF; /* only the member named by the type is defined */
            if (v->vt == VT_UI1) v->bVal = m->number[id];
            if (v->vt == VT_UI2) v->uiVal = m->number[id];
            if (v->vt == VT_UI4) v->ulVal = m->number[id];
            if (id == PROPID_M_TIME_TO_REACH_QUEUE || id == PROPID_M_TIME_TO_BE_RECEIVED) v->ulVal = time_left(m, id);
            if (v->vt == VT_UI8) v->uhVal.QuadPart = m->number[id];
        }
    }
    return result != MQ_OK && mode_is("odd") ? MQ_ERROR_PROPERTY : result;
}
