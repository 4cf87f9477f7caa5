/* The requests of client/heapthr.h and of the Python hook.
 *
 * A request arrives as a call of swab with a negative length, with which libc's own does nothing.
 * Every program can link to that, and the agent wraps it as it does any other function, also in an
 * attach.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/python/requests.h"
#include "engine/control/verbs.h"
#include "native/agent/context.h"
#include "native/agent/samples.h"
#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/agent/program_strings.h"
#include "native/agent/search.h"
#include "native/agent/unwinder/bounds.h"
#include "native/agent/wrappers.h"
#include "native/request_events.h"

#include <string.h>

#define OUT_OF_LINE static __attribute__((noinline))

/* A sampled recording drops an event when the ring is full. These are rare, and must arrive. */
static void send_surely(uint32_t request, uint64_t value, const char* payload, size_t szB)
{
   while (!ht_send(HT_EVENT_REQUEST, request, value, payload, szB) && ht_session())
      ht_send_wait();
}

/* Returns the length. */
static size_t fetch(char* to, uintptr_t from, size_t room, bool is_frequent, bool of_frame)
{
   const ssize_t length = ht_copy_program_string(to, from, room, is_frequent);
   if (HT_UNLIKELY(length < 0))
      ht_send(HT_EVENT_REQUEST, HT_REQUEST_BAD_NAME, of_frame, NULL, 0);
   return length < 0 ? 0 : (size_t)length;
}

typedef struct {
   size_t szB;
   char text[HT_REQUEST_NAME_szB + HT_REQUEST_PATH_szB];
} Pair;

static void fetch_pair(Pair* pair, uintptr_t name, uintptr_t path)
{
   pair->szB = fetch(pair->text, name, HT_REQUEST_NAME_szB, true, true) + 1;
   pair->szB += fetch(pair->text + pair->szB, path, HT_REQUEST_PATH_szB, true, true);
}

/*--- Verbs ---*/

OUT_OF_LINE void send_verb(HtVerbId verb, uintptr_t value, uintptr_t name)
{
   char text[HT_REQUEST_NAME_szB];
   send_surely(verb, value, text, fetch(text, name, sizeof text, false, false));
}

/* For a verb that looks at the process, or whose file the program may read next. */
static void run_verb(HtVerbId verb, uintptr_t name)
{
   ht_send_time();
   send_verb(verb, 0, name);
   ht_send_wait();
}

/* The collector handles later events before it searches, so a second call wouldn't wait for it. */
OUT_OF_LINE void search(uintptr_t name)
{
   char text[HT_REQUEST_NAME_szB];
   const size_t length = fetch(text, name, sizeof text, false, false);
   ht_search_enter(false);
   ht_send_call(HT_CALL_SEARCH, text, length, NULL, 0);
   ht_search_leave();
}

/* The pointer that new[] returns may lie up to 64 bytes into its block. */
static bool is_surely_no_sample(uintptr_t pointer)
{
   for (size_t offset = 0; offset <= 64; offset = offset ? 2 * offset : sizeof offset)
      if (!ht_samples_lack((void*)(pointer - offset)))
         return false;
   return true;
}

OUT_OF_LINE void send_type(uintptr_t pointer, uintptr_t name)
{
   struct {
      uint64_t word_before;
      char text[HT_REQUEST_NAME_szB];
   } type;
   const size_t word_szB = sizeof type.word_before;
   const size_t length = fetch(type.text, name, sizeof type.text, true, false);
   type.word_before = 0;
   if (ht_is_readable(pointer - word_szB, word_szB))
      memcpy(&type.word_before, (const void*)(pointer - word_szB), word_szB);
   ht_send(HT_EVENT_REQUEST, HT_VERB_SET_TYPE, HT_MIN(pointer, HT_VALUE_MASK), &type,
           word_szB + length);
}

OUT_OF_LINE size_t thread_live_bytes(void)
{
   char digits[24] = "";
   size_t szB = 0;
   ht_send_call(HT_CALL_LIVE_BYTES, NULL, 0, digits, sizeof digits - 1);
   for (const char* digit = digits; *digit; digit++)
      szB = 10 * szB + (size_t)(*digit - '0');
   return szB;
}

OUT_OF_LINE void send_note(uintptr_t kind, uintptr_t text)
{
   Pair pair;
   fetch_pair(&pair, kind, text);
   send_surely(HT_REQUEST_NOTE, 0, pair.text, pair.szB);
}

/*--- The numbers of script functions ---*/

enum { NUMBER_BITS = 19, NUMBER_MASK = (1 << NUMBER_BITS) - 1 };

/* An entry is a number, under the high bits of its names' hash. The low bits choose its place.
 * There are more places than numbers. */
static uint64_t known_functions[1 << NUMBER_BITS];
static uint32_t latest_function;

/* Each session has its own hashes. A forked child may have inherited a function that another thread
 * defined too late for the child's collector. */
static uint64_t hash_of(Pair* pair)
{
   uint64_t hash = ht_self.session;
   for (size_t done = 0; done < pair->szB; done += sizeof hash) {
      uint64_t word = 0;
      memcpy(&word, pair->text + done, HT_MIN(sizeof word, pair->szB - done));
      for (int round = 0; round < 2; round++, word = pair->szB) {
         hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
         hash ^= hash >> 32;
      }
   }
   return hash;
}

/* A function is sent before it is entered in the table, so no thread uses a number too early. */
OUT_OF_LINE uint32_t function_named(uintptr_t name, uintptr_t file)
{
   Pair pair;
   fetch_pair(&pair, name, file);
   const uint64_t hash = hash_of(&pair);
   uint64_t place = hash;
   for (uint64_t entry; (entry = HT_LOAD(known_functions[place & NUMBER_MASK])); place++)
      if ((entry ^ hash) >> NUMBER_BITS == 0)
         return entry & NUMBER_MASK;
   const uint32_t number = HT_LOAD(latest_function) < HT_LAST_FUNCTION_NUMBER
                              ? __atomic_add_fetch(&latest_function, 1, __ATOMIC_RELAXED)
                              : HT_LAST_FUNCTION_NUMBER;
   if (number >= HT_LAST_FUNCTION_NUMBER)
      return HT_LAST_FUNCTION_NUMBER;
   send_surely(HT_REQUEST_FUNCTION, number, pair.text, pair.szB);
   uint64_t empty = 0;
   __atomic_compare_exchange_n(&known_functions[place & NUMBER_MASK], &empty,
                               (hash & ~(uint64_t)NUMBER_MASK) | number, false, __ATOMIC_RELEASE,
                               __ATOMIC_RELAXED);
   return number;
}

/*--- The thread's context ---*/

static size_t leave_with_links(uintptr_t key)
{
   uint32_t function, link;
   if (!ht_context_leave(key, &function))
      return HT_OTHER_FRAME;
   while (ht_context_innermost_has(HT_LINK_KEY))
      ht_context_leave(HT_LINK_KEY, &link);
   return function;
}

static void pop(void)
{
   static uint32_t session_of_stray;
   uint32_t function;
   if (!ht_context_leave(0, &function) &&
       __atomic_exchange_n(&session_of_stray, ht_self.session, __ATOMIC_RELAXED) != ht_self.session)
      ht_send(HT_EVENT_REQUEST, HT_REQUEST_STRAY_POP, 0, NULL, 0);
}

static size_t change_context(const size_t* words, void* frame)
{
   switch (words[0]) {
   case HT_USERREQ_AT_LINE:
      return ht_context_set_line(words[1], words[2]);
   case HT_USERREQ_ENTER:
      return ht_context_enter((uint32_t)words[3] & NUMBER_MASK, words[2], words[1], frame);
   case HT_USERREQ_LEAVE:
      return leave_with_links(words[1]);
   case HT_USERREQ_LEAVE_ALL:
      ht_context_leave_all();
      break;
   case VG_USERREQ__HEAPTHR_LABEL:
      fetch(ht_context_new_label(), words[1], HT_REQUEST_NAME_szB, true, false);
      break;
   case VG_USERREQ__HEAPTHR_PUSH_FRAME:
      ht_context_enter(function_named(words[1], words[2]), words[3], 0, frame);
      break;
   case VG_USERREQ__HEAPTHR_POP_FRAME:
      pop();
      break;
   case VG_USERREQ__HEAPTHR_SET_LINE:
      ht_context_set_line(0, words[1]);
      break;
   }
   return 0;
}

/*--- The way in ---*/

/* If the recording has ended, these answers keep the Python hook from sending its frames again. */
static size_t idle_answer(size_t request)
{
   return request == HT_USERREQ_AT_LINE || request == HT_USERREQ_FUNCTION;
}

static size_t serve(const size_t* words, void* frame)
{
   switch (words[0]) {
   case VG_USERREQ__HEAPTHR_SNAPSHOT:
      run_verb(HT_VERB_SNAPSHOT, words[1]);
      return 0;
   case VG_USERREQ__HEAPTHR_WRITE:
      run_verb(HT_VERB_WRITE, 0);
      return 0;
   case VG_USERREQ__HEAPTHR_LEAK_CHECK:
      search(words[1]);
      return 0;
   case VG_USERREQ__HEAPTHR_START:
      send_verb(HT_VERB_START, 0, 0);
      return 0;
   case VG_USERREQ__HEAPTHR_STOP:
      send_verb(HT_VERB_STOP, 0, 0);
      return 0;
   case VG_USERREQ__HEAPTHR_THREAD_NAME:
      send_verb(HT_VERB_THREAD_NAME, 0, words[1]);
      return 0;
   case HT_USERREQ_NAME_THREAD:
      send_verb(HT_VERB_THREAD_NAME, words[1], words[2]);
      return 0;
   case VG_USERREQ__HEAPTHR_THREAD_LIVE_BYTES:
      return thread_live_bytes();
   case VG_USERREQ__HEAPTHR_SET_TYPE:
      if (!is_surely_no_sample(words[1]))
         send_type(words[1], words[2]);
      return 0;
   case VG_USERREQ__HEAPTHR_HIDE_INTERPRETER:
      ht_stacks_hide_interpreter(words[1]);
      return 0;
   case HT_USERREQ_FUNCTION:
      return function_named(words[1], words[2]);
   case HT_USERREQ_NOTE:
      send_note(words[1], words[2]);
      return 0;
   case HT_USERREQ_IS_RECORDED:
      return 1;
   }
   if (HT_UNLIKELY(!ht_context_open()))
      return idle_answer(words[0]);
   const size_t answer = change_context(words, frame);
   ht_context_close();
   return answer;
}

HT_WRAPPER(void, swab, (const void* from, void* to, ssize_t szB))
{
   if (szB != HEAPTHR_MARK_)
      HT_REAL(swab)(from, to, szB);
   else
      *(size_t*)to = ht_session() ? serve(from, HT_FRAME) : idle_answer(*(const size_t*)from);
}
