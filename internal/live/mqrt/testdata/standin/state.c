/* The stand-in's queues, shared between processes, and its imaginary network. */
#include "standin.h"

State *state;
static HANDLE lock;
static const WCHAR local_prefix[] = L"DIRECT=OS:.\\";
static const WCHAR private_prefix[] = L"PRIVATE=0a0b0c0d-1122-3344-0102-030405060708\\";

void violation(const char *function, const char *rule) {
    fprintf(stderr, "stand-in: %s requires %s\n", function, rule);
    fflush(stderr);
    TerminateProcess(GetCurrentProcess(), 99);
}

BOOL mode_is(const char *mode) {
    char value[32] = "";
    GetEnvironmentVariableA("MQRT_STANDIN_MODE", value, sizeof value);
    return strcmp(value, mode) == 0;
}

/* enter takes the lock that every process shares, and reports whether the service runs. */
BOOL enter(void) {
    static WCHAR mapped[MAX_PATH];
    WCHAR path[MAX_PATH];
    if (!GetEnvironmentVariableW(L"MQRT_STANDIN", path, MAX_PATH)) return FALSE;
    if (!lock) lock = CreateMutexW(NULL, FALSE, L"mqrt-stand-in");
    WaitForSingleObject(lock, INFINITE);
    if (wcscmp(path, mapped) != 0) {
        HANDLE file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_ALWAYS, 0, NULL);
        HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, STATE_BYTES, NULL);
        if (state) UnmapViewOfFile(state);
        state = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
        REQUIRE(file != INVALID_HANDLE_VALUE && state != NULL);
        CloseHandle(mapping);
        CloseHandle(file);
        wcscpy(mapped, path);
        if (!state->used) state->used = sizeof(State);
    }
    return TRUE;
}

HRESULT leave(const char *function, HRESULT result) {
    static int calls;
    char crash[64] = "";
    size_t length = strlen(function);
    GetEnvironmentVariableA("MQRT_STANDIN_CRASH", crash, sizeof crash);
    if (!strncmp(crash, function, length) && crash[length] == ':' && ++calls == atoi(crash + length + 1))
        TerminateProcess(GetCurrentProcess(), 98);
    ReleaseMutex(lock);
    return result;
}

DWORD reserve(DWORD bytes) {
    DWORD at = (state->used + 7) & ~7u;
    REQUIRE(at + bytes <= STATE_BYTES);
    state->used = at + bytes;
    return at;
}

void put(Message *m, PROPID id, const void *data, DWORD bytes) {
    m->data[id].at = reserve(bytes);
    m->data[id].bytes = bytes;
    memcpy(AT(m->data[id].at), data, bytes);
}

void put_text(Message *m, PROPID id, const WCHAR *text) { put(m, id, text, (wcslen(text) + 1) * sizeof(WCHAR)); }

Message *new_message(void) {
    struct { GUID machine; DWORD number; } id = {{0x0a0b0c0d, 0x1122, 0x3344, {1, 2, 3, 4, 5, 6, 7, 8}}, ++state->serial};
    Message *m = AT(reserve(sizeof(Message)));
    put(m, PROPID_M_MSGID, &id, PROPID_M_MSGID_SIZE);
    put(m, PROPID_M_SRC_MACHINE_ID, &id.machine, sizeof(GUID));
    m->number[PROPID_M_PRIORITY] = 3;
    m->number[PROPID_M_VERSION] = 0x10;
    char age[16] = "";
    GetEnvironmentVariableA("MQRT_STANDIN_AGE", age, sizeof age);
    m->number[PROPID_M_SENTTIME] = m->number[PROPID_M_ARRIVEDTIME] = time(NULL) - atoi(age);
    m->number[PROPID_M_TIME_TO_REACH_QUEUE] = m->number[PROPID_M_TIME_TO_BE_RECEIVED] = INFINITE;
    return m;
}

/* own_name is the format name that the service gives for a queue. */
const WCHAR *own_name(Queue *q, WCHAR *out) {
    if (q->kind != PRIVATE_QUEUE || mode_is("workgroup")) return q->name;
    _snwprintf(out, NAME, L"%ls%08lx", private_prefix, q->generation);
    return out;
}

/* by_number copies the direct name of a PRIVATE= name. No queue has the name that a deleted one gets. */
static void by_number(const WCHAR *digits, WCHAR *out) {
    WCHAR *suffix;
    DWORD number = wcstoul(digits, &suffix, 16);
    wcscat(wcscpy(out, local_prefix), L"deleted");
    for (Queue *q = state->queues; q < state->queues + QUEUES; q++)
        if (q->kind == PRIVATE_QUEUE && q->generation == number) wcscat(wcscpy(out, q->name), suffix);
}

/* canonical copies a name as a direct one, spelling this machine as OS:. */
BOOL canonical(const WCHAR *format_name, WCHAR *out) {
    WCHAR computer[NAME] = L"DIRECT=OS:";
    DWORD size = 64;
    const WCHAR *path = wcschr(format_name, L'\\');
    if (wcslen(format_name) >= NAME - 32 || !path) return FALSE;
    if (!_wcsnicmp(format_name, private_prefix, wcslen(private_prefix))) return by_number(path + 1, out), TRUE;
    if (_wcsnicmp(format_name, L"DIRECT=OS:", 10) && _wcsnicmp(format_name, L"DIRECT=TCP:", 11)) return FALSE;
    GetComputerNameW(computer + 10, &size);
    const WCHAR *own[] = {computer, L"DIRECT=OS:.", L"DIRECT=OS:localhost", L"DIRECT=TCP:127.0.0.1"};
    wcscpy(out, format_name);
    for (size_t i = 0; i < ARRAYSIZE(own); i++)
        if (wcslen(own[i]) == (size_t)(path - format_name) && !_wcsnicmp(own[i], format_name, wcslen(own[i])))
            wcscat(wcscpy(out, local_prefix), path + 1);
    return TRUE;
}

BOOL is_local(const WCHAR *name) { return !wcsncmp(name, local_prefix, wcslen(local_prefix)); }
BOOL is_reachable(const WCHAR *name) { return !_wcsnicmp(name, L"DIRECT=TCP:198.51.100.", 22); }

Queue *find(enum kind kind, const WCHAR *name, BOOL create) {
    Queue *unused = NULL;
    for (Queue *q = state->queues; q < state->queues + QUEUES; q++) {
        if (q->kind == kind && !_wcsicmp(q->name, name)) return q;
        if (q->kind == UNUSED && !unused) unused = q;
    }
    if (!create) return NULL;
    REQUIRE(unused != NULL);
    *unused = (Queue){.kind = kind, .generation = ++state->serial};
    wcscpy(unused->name, name);
    return unused;
}

/* find_local makes journals, dead-letter queues and subqueues when they are first named. */
Queue *find_local(const WCHAR *name) {
    WCHAR base[NAME], *suffix = wcschr(wcscpy(base, name), L';');
    if (!suffix) return find(PRIVATE_QUEUE, name, FALSE);
    *suffix = 0;
    if (_wcsicmp(base + wcslen(local_prefix), L"SYSTEM$") && !find(PRIVATE_QUEUE, base, FALSE)) return NULL;
    return find(SYSTEM_QUEUE, name, TRUE);
}

/* insert keeps a queue in order of priority. A lookup id has the inverted priority in its top byte. */
static void insert(Queue *q, Message *m) {
    DWORD *link = &q->first;
    ULONGLONG id = (7 - m->number[PROPID_M_PRIORITY]) << 56 | ++state->serial;
    while (*link && ((Message *)AT(*link))->number[PROPID_M_LOOKUPID] < id) link = &((Message *)AT(*link))->next;
    m->number[PROPID_M_LOOKUPID] = id;
    m->next = *link;
    *link = (BYTE *)m - (BYTE *)state;
}

static void acknowledge(Message *m, USHORT class, BOOL from_afar) {
    WCHAR admin[NAME];
    if (from_afar && _wcsnicmp(AT(m->data[PROPID_M_ADMIN_QUEUE].at), L"DIRECT=", 7)) return;
    UCHAR wanted = MQCLASS_NACK(class) ? MQMSG_ACKNOWLEDGMENT_NEG_ARRIVAL : MQMSG_ACKNOWLEDGMENT_POS_ARRIVAL;
    if (!(m->number[PROPID_M_ACKNOWLEDGE] & wanted) || !canonical(AT(m->data[PROPID_M_ADMIN_QUEUE].at), admin)) return;
    Queue *q = find(PRIVATE_QUEUE, admin, FALSE);
    if (!q || q->transactional) return;
    Message *ack = new_message();
    ack->number[PROPID_M_CLASS] = class;
    ack->data[PROPID_M_CORRELATIONID] = m->data[PROPID_M_MSGID];
    ack->data[PROPID_M_LABEL] = m->data[PROPID_M_LABEL];
    if (MQCLASS_NACK(class)) ack->data[PROPID_M_BODY] = m->data[PROPID_M_BODY];
    insert(q, ack);
}

void dead_letter(Message *m, USHORT class) {
    if (!(m->number[PROPID_M_JOURNAL] & MQMSG_DEADLETTER)) return;
    m->number[PROPID_M_CLASS] = class;
    WCHAR name[NAME];
    Queue *custom = m->data[PROPID_M_DEADLETTER_QUEUE].bytes && path_to_name(AT(m->data[PROPID_M_DEADLETTER_QUEUE].at), name) ? find_local(name) : NULL;
    if (custom) return insert(custom, m);
    insert(find_local(m->number[PROPID_M_FIRST_IN_XACT] ? L"DIRECT=OS:.\\SYSTEM$;DEADXACT" : L"DIRECT=OS:.\\SYSTEM$;DEADLETTER"), m);
}

void route(Message *m, const WCHAR *destination) {
    Queue *outgoing = is_local(destination) ? NULL : find(OUTGOING, destination, TRUE);
    if (outgoing && (outgoing->paused || !is_reachable(destination))) {
        if (time_left(m, PROPID_M_TIME_TO_REACH_QUEUE) > 0) return insert(outgoing, m);
        acknowledge(m, MQMSG_CLASS_NACK_REACH_QUEUE_TIMEOUT, FALSE);
        dead_letter(m, MQMSG_CLASS_NACK_REACH_QUEUE_TIMEOUT);
    } else if (outgoing && wcsstr(destination, L"missing")) {
        acknowledge(m, MQMSG_CLASS_NACK_BAD_DST_Q, TRUE);
        dead_letter(m, MQMSG_CLASS_NACK_BAD_DST_Q);
    } else if (outgoing && wcsstr(destination, L"domain") && !m->data[PROPID_M_SENDERID].bytes) {
        dead_letter(m, MQMSG_CLASS_NACK_ACCESS_DENIED);
    } else if (outgoing && wcsstr(destination, L"authenticated") && !m->data[PROPID_M_SIGNATURE].bytes) {
        dead_letter(m, MQMSG_CLASS_NACK_BAD_SIGNATURE);
    } else {
        insert(find(outgoing ? FAR_QUEUE : PRIVATE_QUEUE, destination, TRUE), m);
        if (!wcsstr(destination, L"silent")) acknowledge(m, MQMSG_CLASS_ACK_REACH_QUEUE, outgoing != NULL);
    }
}
