/* The stand-in's management functions. They check that every block they hand out is freed once. */
#include "standin.h"

static void *blocks[4 * QUEUES];

static void *allocate(size_t bytes) {
    void **slot = blocks;
    while (*slot) REQUIRE(++slot < blocks + ARRAYSIZE(blocks));
    return *slot = calloc(1, bytes + 1);
}

VOID WINAPI MQFreeMemory(PVOID block) {
    void **slot = blocks;
    REQUIRE(block != NULL);
    while (*slot != block) REQUIRE(++slot < blocks + ARRAYSIZE(blocks));
    memset(block, 0xEE, _msize(block));
    free(block);
    *slot = NULL;
}

static WCHAR *copy(const WCHAR *text) { return wcscpy(allocate((wcslen(text) + 1) * sizeof(WCHAR)), text); }

static void set_text(MQPROPVARIANT *v, const WCHAR *text) {
    v->vt = VT_LPWSTR;
    v->pwszVal = copy(text);
}

static void set_number(MQPROPVARIANT *v, ULONG number) {
    v->vt = VT_UI4;
    v->ulVal = number;
}

static void set_vector(MQPROPVARIANT *v, VARTYPE type, ULONG count, size_t bytes) {
    v->vt = VT_VECTOR | type;
    v->uhVal.QuadPart = ~0ull; /* the padding after cElems is undefined */
    v->caub.cElems = count;
    v->caub.pElems = allocate(bytes);
}

static void append(MQPROPVARIANT *v, const WCHAR *text) { v->calpwstr.pElems[v->calpwstr.cElems++] = copy(text); }

static const WCHAR *path_of(Queue *q, WCHAR *path) {
    DWORD size = 64;
    GetComputerNameW(path, &size);
    return wcscat(path, wcschr(q->name, L'\\'));
}

static BOOL is_active(Queue *q) { return q->kind == OUTGOING || (q->kind != FAR_QUEUE && q->first); }

static void machine_property(PROPID id, MQPROPVARIANT *v) {
    WCHAR path[NAME + 64];
    switch (id) {
    case PROPID_MGMT_MSMQ_CONNECTED: set_text(v, MSMQ_CONNECTED); return;
    case PROPID_MGMT_MSMQ_TYPE: set_text(v, L"stand-in mqrt.dll, not a real service"); return;
    case PROPID_MGMT_MSMQ_BYTES_IN_ALL_QUEUES:
        v->vt = VT_I8;
        v->hVal.QuadPart = mode_is("full") ? 5ll << 30 : state->used - sizeof(State);
        return;
    }
    REQUIRE(id == PROPID_MGMT_MSMQ_ACTIVEQUEUES || id == PROPID_MGMT_MSMQ_PRIVATEQ);
    set_vector(v, VT_LPWSTR, 0, QUEUES * sizeof(WCHAR *));
    for (Queue *q = state->queues; q < state->queues + QUEUES; q++) {
        if (id == PROPID_MGMT_MSMQ_ACTIVEQUEUES && is_active(q)) append(v, own_name(q, path));
        if (id == PROPID_MGMT_MSMQ_PRIVATEQ && q->kind == PRIVATE_QUEUE) append(v, path_of(q, path));
    }
}

static void set_history(MQPROPVARIANT *v) {
    set_vector(v, VT_VARIANT, 2, 2 * sizeof(MQPROPVARIANT));
    MQPROPVARIANT *column = v->capropvar.pElems;
    set_vector(&column[0], VT_UI4, 1, sizeof(ULONG));
    set_vector(&column[1], VT_I4, 1, sizeof(LONG));
    column[0].caul.pElems[0] = 0x80000004; /* connect socket failure */
    column[1].cal.pElems[0] = time(NULL);
}

static const WCHAR *state_of(Queue *q) {
    if (q->kind != OUTGOING) return MGMT_QUEUE_STATE_LOCAL;
    if (q->paused) return MGMT_QUEUE_STATE_ONHOLD;
    return is_reachable(q->name) ? MGMT_QUEUE_STATE_CONNECTED : MGMT_QUEUE_STATE_WAITING;
}

static void queue_property(Queue *q, PROPID id, MQPROPVARIANT *v) {
    WCHAR text[NAME + 64] = L"IP=";
    ULONG count = 0, bytes = 0;
    BOOL outgoing = q->kind == OUTGOING;
    for (DWORD at = q->first; at; at = ((Message *)AT(at))->next, count++) bytes += ((Message *)AT(at))->data[PROPID_M_BODY].bytes;
    switch (id) {
    case PROPID_MGMT_QUEUE_PATHNAME: if (!outgoing) set_text(v, path_of(q, text)); break;
    case PROPID_MGMT_QUEUE_LOCATION: set_text(v, outgoing ? MGMT_QUEUE_REMOTE_LOCATION : MGMT_QUEUE_LOCAL_LOCATION); break;
    case PROPID_MGMT_QUEUE_XACT:
        set_text(v, outgoing ? MGMT_QUEUE_UNKNOWN_TYPE : q->transactional ? MGMT_QUEUE_TRANSACTIONAL_TYPE : MGMT_QUEUE_NOT_TRANSACTIONAL_TYPE);
        break;
    case PROPID_MGMT_QUEUE_MESSAGE_COUNT: set_number(v, count); break;
    case PROPID_MGMT_QUEUE_BYTES_IN_QUEUE: set_number(v, bytes); break;
    case PROPID_MGMT_QUEUE_STATE: set_text(v, state_of(q)); break;
    case PROPID_MGMT_QUEUE_JOURNAL_MESSAGE_COUNT:
    case PROPID_MGMT_QUEUE_EOD_NO_READ_COUNT:
    case PROPID_MGMT_QUEUE_EOD_NO_ACK_COUNT: set_number(v, 0); break;
    case PROPID_MGMT_QUEUE_NEXTHOPS:
        if (_wcsnicmp(q->name, L"DIRECT=TCP:", 11)) break;
        set_vector(v, VT_LPWSTR, 0, sizeof(WCHAR *));
        append(v, wcsncat(text, q->name + 11, wcscspn(q->name + 11, L"\\")));
        break;
    case PROPID_MGMT_QUEUE_CONNECTION_HISTORY: if (!is_reachable(q->name)) set_history(v); break;
    case PROPID_MGMT_QUEUE_SUBQUEUE_NAMES: break;
    default: violation(__func__, "a management property that it knows");
    }
}

static HRESULT find_object(LPCWSTR object, Queue **q) {
    WCHAR name[NAME];
    REQUIRE(!wcsncmp(object, MO_QUEUE_TOKEN L"=", 6));
    if (!canonical(object + 6, name)) return MQ_ERROR_ILLEGAL_FORMATNAME;
    *q = is_local(name) ? find_local(name) : find(OUTGOING, name, FALSE);
    return *q && is_active(*q) ? MQ_OK : mode_is("odd") ? MQ_ERROR_QUEUE_NOT_FOUND : MQ_ERROR_QUEUE_NOT_ACTIVE;
}

HRESULT WINAPI MQMgmtGetInfo(LPCWSTR computer, LPCWSTR object, MQMGMTPROPS *props) {
    Queue *q = NULL;
    REQUIRE(object && props && props->cProp > 0);
    if (computer && wcscmp(computer, L"127.0.0.1")) return MQ_ERROR_SERVICE_NOT_AVAILABLE;
    for (size_t i = 0; i < ARRAYSIZE(blocks); i++) REQUIRE(blocks[i] == NULL);
    ENTER();
    HRESULT result = wcscmp(object, MO_MACHINE_TOKEN) ? find_object(object, &q) : MQ_OK;
    for (DWORD i = 0; i < props->cProp; i++) {
        REQUIRE(props->aPropVar[i].vt == VT_NULL);
        if (mode_is("odd") && result == MQ_OK && q && q->kind != OUTGOING && props->aPropID[i] == PROPID_MGMT_QUEUE_STATE) result = MQ_ERROR_PROPERTY;
        if (mode_is("msmq3") && props->aPropID[i] > PROPID_MGMT_QUEUE_EOD_SOURCE_INFO) result = MQ_ERROR_ILLEGAL_PROPID;
    }
    for (DWORD i = 0; i < props->cProp && result == MQ_OK; i++) {
        if (q) queue_property(q, props->aPropID[i], &props->aPropVar[i]);
        else machine_property(props->aPropID[i], &props->aPropVar[i]);
    }
    LEAVE(result);
}

HRESULT WINAPI MQGetMachineProperties(LPCWSTR computer, const GUID *id, MQQMPROPS *props) {
    REQUIRE(!computer && !id && props->cProp == 1 && props->aPropID[0] == PROPID_QM_MACHINE_ID && props->aPropVar[0].vt == VT_CLSID);
    ENTER();
    *props->aPropVar[0].puuid = (GUID){0x0a0b0c0d, 0x1122, 0x3344, {1, 2, 3, 4, 5, 6, 7, 8}};
    LEAVE(MQ_OK);
}

HRESULT WINAPI MQMgmtAction(LPCWSTR computer, LPCWSTR object, LPCWSTR action) {
    Queue *q;
    REQUIRE(!computer && (!wcscmp(action, QUEUE_ACTION_PAUSE) || !wcscmp(action, QUEUE_ACTION_RESUME)));
    ENTER();
    HRESULT result = mode_is("denied") ? MQ_ERROR_ACCESS_DENIED : find_object(object, &q);
    if (result != MQ_OK) LEAVE(result);
    REQUIRE(q->kind == OUTGOING);
    q->paused = !wcscmp(action, QUEUE_ACTION_PAUSE);
    if (q->paused || !is_reachable(q->name)) LEAVE(MQ_OK);
    while (q->first) {
        Message *m = AT(q->first);
        q->first = m->next;
        route(m, q->name);
    }
    LEAVE(MQ_OK);
}
