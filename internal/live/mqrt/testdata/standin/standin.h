/* A STAND-IN for mqrt.dll. It is test code and never ships.
 *
 * It is compiled against mingw's mq.h, so the layouts, ids and flags that the
 * Go binding uses are checked by a header that we did not write. A call that
 * breaks a documented rule ends the process with status 99. Its behaviour is
 * our reading of the documentation, not a recording of the real service.
 *
 * Environment:
 *   MQRT_STANDIN        the file that holds the queues; unset means "service stopped"
 *   MQRT_STANDIN_CRASH  FUNCTION:N kills the process as the Nth such call returns;
 *                       RemoveOutgoing:N does so after the Nth removal from an outgoing queue
 *   MQRT_STANDIN_MODE   "msmq3" refuses later properties; "terse" does too, but names neither them
 *                       nor the size of buffer that it wants; "denied" is a user without rights;
 *                       "odd" gives the least helpful codes: a wrong parameter for a later property,
 *                       a conflict for two that overlap, a short buffer in its status alone, no state
 *                       for a local queue, and "not found" for an idle one; "nobody" ignores the body;
 *                       "nocert" is a user who cannot sign; "workgroup" gives direct names for new queues;
 *                       "full" says that 5 GB are in use
 *   MQRT_STANDIN_AGE    messages are sent as if this many seconds ago
 *
 * The machine is in a domain: it names its private queues PRIVATE=GUID\number, and other
 * machines cannot answer to such a name. Timers are read as the time left.
 *
 * Network: hosts in 198.51.100.x answer, and no others do. There, a queue with
 * "missing" in its name does not exist, and one with "silent" sends no
 * acknowledgments. One with "domain" drops a message that has no SID, and one with
 * "authenticated" a message that is not signed, both without a word. Every other name exists.
 * The management interface answers at 127.0.0.1 alone.
 */
#include <windows.h>
#include <objbase.h>
#include <transact.h>
#include <mq.h>
#include <stdio.h>
#include <time.h>
#include <wchar.h>

/* MSMQ 4.0, which mingw's header predates. */
#define PROPID_M_DEADLETTER_QUEUE 67
#define PROPID_M_DEADLETTER_QUEUE_LEN 68
#define PROPID_M_ABORT_COUNT 69
#define PROPID_M_MOVE_COUNT 70
#define PROPID_MGMT_QUEUE_CONNECTION_HISTORY 25
#define PROPID_MGMT_QUEUE_SUBQUEUE_NAMES 27

enum { PROPS = 71, NAME = 600, QUEUES = 64, STATE_BYTES = 96 << 20 };
enum kind { UNUSED, PRIVATE_QUEUE, SYSTEM_QUEUE, OUTGOING, FAR_QUEUE };

/* Offsets into the state stand in for pointers, as each process maps it elsewhere. */
typedef struct {
    DWORD next;
    ULONGLONG number[PROPS];
    struct { DWORD at, bytes; } data[PROPS];
} Message;

typedef struct {
    enum kind kind;
    WCHAR name[NAME];
    BOOL transactional, paused;
    DWORD first, generation;
} Queue;

typedef struct {
    DWORD used, serial;
    Queue queues[QUEUES];
} State;

extern State *state;
#define AT(offset) ((void *)((BYTE *)state + (offset)))
#define ENTER() if (!enter()) return MQ_ERROR_SERVICE_NOT_AVAILABLE
#define LEAVE(result) return leave(__func__, result)
#define REQUIRE(condition) ((condition) ? (void)0 : violation(__func__, #condition))

/* state.c */
void violation(const char *function, const char *rule);
BOOL mode_is(const char *mode);
BOOL enter(void);
HRESULT leave(const char *function, HRESULT result);
DWORD reserve(DWORD bytes);
void put(Message *m, PROPID id, const void *data, DWORD bytes);
void put_text(Message *m, PROPID id, const WCHAR *text);
Message *new_message(void);
BOOL canonical(const WCHAR *format_name, WCHAR *out);
const WCHAR *own_name(Queue *q, WCHAR *out);
BOOL is_local(const WCHAR *name);
BOOL is_reachable(const WCHAR *name);
Queue *find(enum kind kind, const WCHAR *name, BOOL create);
Queue *find_local(const WCHAR *name);
void dead_letter(Message *m, USHORT class);
void route(Message *m, const WCHAR *destination);

/* queues.c */
BOOL path_to_name(const WCHAR *path, WCHAR *name);

/* properties.c */
HRESULT check_properties(MQMSGPROPS *props, BOOL sending);
void store_properties(Message *m, MQMSGPROPS *props);
ULONG time_left(Message *m, PROPID timer);
HRESULT load_properties(Message *m, MQMSGPROPS *props);
