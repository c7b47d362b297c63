/* The stand-in's functions for queues and messages. */
#include "standin.h"

static struct handle {
    DWORD access, generation;
    Queue *queue;
    WCHAR name[NAME], given[NAME];
    HANDLE share; /* a named event, which vanishes with the process as a real handle does */
} handles[64];

static struct handle *handle_of(QUEUEHANDLE h) {
    struct handle *handle = h;
    REQUIRE(handle >= handles && handle < handles + ARRAYSIZE(handles) && handle->access);
    return handle;
}

static HANDLE share_event(Queue *q, DWORD share, BOOL create) {
    char name[64];
    sprintf(name, "mqrt-stand-in-%lu-%lu", q->generation, share);
    return create ? CreateEventA(NULL, TRUE, FALSE, name) : OpenEventA(SYNCHRONIZE, FALSE, name);
}

static BOOL is_shared(Queue *q, DWORD share) {
    HANDLE event = share_event(q, share, FALSE);
    return event && CloseHandle(event);
}

static HRESULT open_queue(struct handle *h, DWORD access, DWORD share) {
    if (access == MQ_SEND_ACCESS) {
        REQUIRE(!wcschr(h->name, L';'));
        if (!is_local(h->name)) return MQ_OK;
    }
    if (mode_is("denied")) return MQ_ERROR_ACCESS_DENIED;
    if (access & MQ_ADMIN_ACCESS) {
        REQUIRE(!is_local(h->name));
        h->queue = find(OUTGOING, h->name, TRUE);
    } else if (is_local(h->name)) {
        h->queue = find_local(h->name);
    } else if (is_reachable(h->name)) {
        h->queue = find(FAR_QUEUE, h->name, !wcsstr(h->name, L"missing"));
    } else {
        return MQ_ERROR_REMOTE_MACHINE_NOT_AVAILABLE;
    }
    if (!h->queue) return MQ_ERROR_QUEUE_NOT_FOUND;
    h->generation = h->queue->generation;
    if (!(access & MQ_RECEIVE_ACCESS)) return MQ_OK;
    if (is_shared(h->queue, MQ_DENY_RECEIVE_SHARE) || (share && is_shared(h->queue, MQ_DENY_NONE))) return MQ_ERROR_SHARING_VIOLATION;
    h->share = share_event(h->queue, share, TRUE);
    return MQ_OK;
}

HRESULT WINAPI MQOpenQueue(LPCWSTR name, DWORD access, DWORD share, QUEUEHANDLE *out) {
    DWORD plain = access & ~MQ_ADMIN_ACCESS;
    struct handle *h = handles;
    REQUIRE(name && out && (plain == MQ_PEEK_ACCESS || plain == MQ_RECEIVE_ACCESS || access == MQ_SEND_ACCESS));
    REQUIRE(share == MQ_DENY_NONE || (share == MQ_DENY_RECEIVE_SHARE && plain == MQ_RECEIVE_ACCESS));
    ENTER();
    while (h->access) REQUIRE(++h < handles + ARRAYSIZE(handles));
    *h = (struct handle){0};
    if (!canonical(name, h->name)) LEAVE(MQ_ERROR_ILLEGAL_FORMATNAME);
    HRESULT result = open_queue(h, access, share);
    if (result == MQ_OK) {
        wcscpy(h->given, name);
        h->access = access;
        *out = h;
    }
    LEAVE(result);
}

HRESULT WINAPI MQCloseQueue(QUEUEHANDLE queue) {
    struct handle *h = handle_of(queue);
    if (h->share) CloseHandle(h->share);
    h->access = 0;
    return MQ_OK;
}

/* One transaction at a time is enough. Its messages are routed when it commits. */
static struct {
    ITransaction object;
    BOOL held, open;
    DWORD count, messages[4096];
    struct handle *handle;
} internal;

static HRESULT WINAPI commit(ITransaction *t, BOOL retaining, DWORD type, DWORD flags) {
    REQUIRE(t == &internal.object && internal.open && !retaining && !type && !flags);
    ENTER();
    internal.open = FALSE;
    for (DWORD i = 0; i < internal.count; i++) {
        Message *m = AT(internal.messages[i]);
        m->data[PROPID_M_XACTID] = ((Message *)AT(internal.messages[0]))->data[PROPID_M_MSGID];
        m->number[PROPID_M_FIRST_IN_XACT] = i == 0;
        m->number[PROPID_M_LAST_IN_XACT] = i == internal.count - 1;
        route(m, internal.handle->name);
    }
    LEAVE(S_OK);
}

static HRESULT WINAPI roll_back(ITransaction *t, BOID *reason, BOOL retaining, BOOL async) {
    REQUIRE(t == &internal.object && internal.open && !reason && !retaining && !async);
    internal.open = FALSE;
    return S_OK;
}

static ULONG WINAPI release(ITransaction *t) {
    REQUIRE(t == &internal.object && internal.held);
    return internal.held = internal.open = FALSE;
}

HRESULT WINAPI MQBeginTransaction(ITransaction **out) {
    static ITransactionVtbl methods = {.Release = release, .Commit = commit, .Abort = roll_back};
    REQUIRE(out && !internal.held);
    internal.object.lpVtbl = &methods;
    internal.held = internal.open = TRUE;
    internal.count = 0;
    *out = &internal.object;
    return MQ_OK;
}

HRESULT WINAPI MQSendMessage(QUEUEHANDLE queue, MQMSGPROPS *props, ITransaction *transaction) {
    struct handle *h = handle_of(queue);
    BOOL joins = transaction == &internal.object && internal.open;
    REQUIRE(h->access == MQ_SEND_ACCESS && (joins || transaction == MQ_NO_TRANSACTION || transaction == MQ_SINGLE_MESSAGE));
    ENTER();
    HRESULT result = check_properties(props, TRUE);
    if (result != MQ_OK) LEAVE(result);
    if (h->queue && h->queue->generation != h->generation) LEAVE(MQ_ERROR_QUEUE_DELETED);
    if (h->queue && h->queue->transactional != (transaction != NULL)) LEAVE(MQ_ERROR_TRANSACTION_USAGE);
    Message *m = new_message();
    store_properties(m, props);
    put_text(m, PROPID_M_DEST_QUEUE, h->given);
    if (transaction) {
        m->data[PROPID_M_XACTID] = m->data[PROPID_M_MSGID];
        m->number[PROPID_M_FIRST_IN_XACT] = m->number[PROPID_M_LAST_IN_XACT] = 1;
        m->number[PROPID_M_DELIVERY] = MQMSG_DELIVERY_RECOVERABLE;
        m->number[PROPID_M_PRIORITY] = 0;
    }
    if (joins) {
        REQUIRE(internal.count < ARRAYSIZE(internal.messages));
        internal.messages[internal.count++] = (BYTE *)m - (BYTE *)state;
        internal.handle = h;
    } else {
        route(m, h->name);
    }
    LEAVE(MQ_OK);
}

HRESULT WINAPI MQReceiveMessageByLookupId(QUEUEHANDLE queue, ULONGLONG id, DWORD action, MQMSGPROPS *props,
                                          LPOVERLAPPED overlapped, PMQRECEIVECALLBACK callback, ITransaction *transaction) {
    struct handle *h = handle_of(queue);
    BOOL removing = action == MQ_LOOKUP_RECEIVE_CURRENT;
    REQUIRE(!overlapped && !callback && !transaction);
    REQUIRE(removing || action == MQ_LOOKUP_PEEK_FIRST || action == MQ_LOOKUP_PEEK_NEXT || action == MQ_LOOKUP_PEEK_CURRENT);
    REQUIRE((action == MQ_LOOKUP_PEEK_FIRST) == (id == 0));
    REQUIRE(h->access & (removing ? MQ_RECEIVE_ACCESS : MQ_RECEIVE_ACCESS | MQ_PEEK_ACCESS));
    ENTER();
    HRESULT result = check_properties(props, FALSE);
    if (result != MQ_OK) LEAVE(result);
    if (h->queue->generation != h->generation) LEAVE(MQ_ERROR_QUEUE_DELETED);
    DWORD *link = &h->queue->first;
    while (id && *link && ((Message *)AT(*link))->number[PROPID_M_LOOKUPID] != id) link = &((Message *)AT(*link))->next;
    if (*link && action == MQ_LOOKUP_PEEK_NEXT) link = &((Message *)AT(*link))->next;
    if (!*link) LEAVE(MQ_ERROR_MESSAGE_NOT_FOUND);
    Message *m = AT(*link);
    result = load_properties(m, props);
    if (result != MQ_OK || !removing) LEAVE(result);
    *link = m->next;
    return leave(h->queue->kind == OUTGOING ? "RemoveOutgoing" : "Remove", MQ_OK);
}

BOOL path_to_name(const WCHAR *path, WCHAR *name) {
    WCHAR direct[NAME + 16] = L"DIRECT=OS:";
    return wcslen(path) < NAME && canonical(wcscat(direct, path), name) && is_local(name) && !wcschr(name, L';');
}

static HRESULT give_name(const WCHAR *name, LPWSTR out, LPDWORD length, HRESULT too_small) {
    DWORD room = *length;
    REQUIRE(!IsBadWritePtr(out, room * sizeof(WCHAR)));
    *length = wcslen(name) + 1;
    if (*length > room) return too_small;
    wcscpy(out, name);
    return MQ_OK;
}

HRESULT WINAPI MQPathNameToFormatName(LPCWSTR path, LPWSTR out, LPDWORD length) {
    WCHAR name[NAME];
    ENTER();
    if (!path_to_name(path, name)) LEAVE(MQ_ERROR_UNSUPPORTED_OPERATION);
    Queue *q = find(PRIVATE_QUEUE, name, FALSE);
    if (!q) LEAVE(MQ_ERROR_QUEUE_NOT_FOUND);
    LEAVE(give_name(own_name(q, name), out, length, MQ_ERROR_FORMATNAME_BUFFER_TOO_SMALL));
}

HRESULT WINAPI MQCreateQueue(PSECURITY_DESCRIPTOR security, MQQUEUEPROPS *props, LPWSTR out, LPDWORD length) {
    WCHAR name[NAME], *path = NULL;
    BOOL transactional = FALSE;
    REQUIRE(!security || IsValidSecurityDescriptor(security));
    for (DWORD i = 0; i < props->cProp; i++) {
        MQPROPVARIANT *v = &props->aPropVar[i];
        switch (props->aPropID[i]) {
        case PROPID_Q_PATHNAME: REQUIRE(v->vt == VT_LPWSTR); path = v->pwszVal; break;
        case PROPID_Q_LABEL: REQUIRE(v->vt == VT_LPWSTR && wcslen(v->pwszVal) <= MQ_MAX_Q_LABEL_LEN); break;
        case PROPID_Q_TRANSACTION: REQUIRE(v->vt == VT_UI1); transactional = v->bVal == MQ_TRANSACTIONAL; break;
        default: violation(__func__, "a queue property that it knows");
        }
    }
    REQUIRE(path != NULL);
    ENTER();
    if (mode_is("denied")) LEAVE(MQ_ERROR_ACCESS_DENIED);
    if (!path_to_name(path, name)) LEAVE(MQ_ERROR_ILLEGAL_QUEUE_PATHNAME);
    if (find(PRIVATE_QUEUE, name, FALSE)) LEAVE(MQ_ERROR_QUEUE_EXISTS);
    Queue *q = find(PRIVATE_QUEUE, name, TRUE);
    q->transactional = transactional;
    LEAVE(give_name(own_name(q, name), out, length, MQ_INFORMATION_FORMATNAME_BUFFER_TOO_SMALL));
}

HRESULT WINAPI MQDeleteQueue(LPCWSTR format_name) {
    WCHAR name[NAME];
    ENTER();
    if (!canonical(format_name, name)) LEAVE(MQ_ERROR_ILLEGAL_FORMATNAME);
    Queue *q = find(PRIVATE_QUEUE, name, FALSE);
    if (!q) LEAVE(MQ_ERROR_QUEUE_NOT_FOUND);
    DWORD next = q->first;
    *q = (Queue){0};
    while (next) {
        Message *m = AT(next);
        next = m->next;
        if (m->number[PROPID_M_CLASS] == MQMSG_CLASS_NORMAL) dead_letter(m, MQMSG_CLASS_NACK_Q_DELETED);
    }
    LEAVE(MQ_OK);
}

HRESULT WINAPI MQPurgeQueue(QUEUEHANDLE queue) {
    (void)queue;
    violation(__func__, "never to be called");
    return MQ_ERROR;
}
