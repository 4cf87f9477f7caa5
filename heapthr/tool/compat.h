/* What differs between Valgrind versions, and the core's symbols that have no public header.
 * configure sets each HT_HAVE_ macro by compiling and linking, never from a version number.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_COMPAT_H
#define HT_TOOL_COMPAT_H

#include "pub_tool_basics.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_execontext.h"
#include "pub_tool_replacemalloc.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

/* Aligned new and memalign are also told the alignment that the program asked for. */
#ifdef HT_HAVE_ORIG_ALIGN
#define HT_ORIG_ALIGN_PARAMETER , SizeT orig_align
#else
#define HT_ORIG_ALIGN_PARAMETER
#endif

/* Memory for the tool, in whole pages that the kernel sets up on first use. NULL if none is left.
 */
static inline void* ht_shadow_alloc(SizeT szB)
{
#ifdef HT_HAVE_SHADOW_ALLOC_SYSRES
   SysRes result = VG_(am_shadow_alloc)(szB);
   return sr_isError(result) ? NULL : (void*)sr_Res(result);
#else
   return VG_(am_shadow_alloc)(szB);
#endif
}

extern SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord,
                              RegWord, RegWord);
#define HT_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
   VG_(do_syscall)                                       \
   (number, (UWord)(a), (UWord)(b), (UWord)(c), (UWord)(d), (UWord)(e), (UWord)(f), 0, 0)
/* A raw system call with up to six arguments: ht_syscall(__NR_close, fd). */
#define ht_syscall(...) HT_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

extern SysRes VG_(am_mmap_client_heap)(SizeT szB, Int protection);
extern SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT szB, UInt protection);
extern SysRes VG_(am_munmap_client)(Bool* must_discard_code, Addr start, SizeT szB);
extern Bool VG_(am_notify_mprotect)(Addr start, SizeT szB, UInt protection);
/* Null in a core that keeps no table of the guard pages made by madvise. */
__attribute__((weak)) extern Bool VG_(am_notify_madv_guard)(Addr start, SizeT szB, Bool install);
__attribute__((weak)) extern Bool VG_(is_guarded)(Addr address);
/* Null in a core that reads an object's debug information at once, and not at its first use. */
__attribute__((weak)) extern void VG_(di_load_di)(DebugInfo* info);
/* The first of the descriptors that the program can neither see nor close. */
extern Int VG_(fd_hard_limit);

extern void VG_(demangle)(Bool cxx, Bool z_encoding, const HChar* mangled, const HChar** result);
extern Bool VG_(get_fnname_raw)(DiEpoch epoch, Addr ip, const HChar** name);
extern const HChar* VG_(strerror)(UWord number);
/* Makes the gdbserver look for vgdb soon. */
extern void VG_(force_vgdb_poll)(void);
extern Bool VG_(in_generated_code);
extern Bool VG_(is_valid_tid)(ThreadId tid);
extern void VG_(set_IP)(ThreadId tid, Addr ip);
extern Int VG_(count_living_threads)(void);
extern Bool VG_(should_we_trace_this_child)(const HChar* path, const HChar** arguments);

/* An object's symbols. `aliases` is NULL, or ends with NULL. Any result may be left out. */
extern Int VG_(DebugInfo_syms_howmany)(const DebugInfo* object);
extern void VG_(DebugInfo_syms_getidx)(const DebugInfo* object, Int index, void* addresses,
                                       UInt* szB, const HChar** name, const HChar*** aliases,
                                       Bool* is_code, Bool* is_indirect, Bool* is_global);

/* Reads an object's debug information once its code and data are mapped, and then returns non-zero.
 */
extern ULong VG_(di_notify_mmap)(Addr start, Bool may_be_tools, Int fd);
/* The names of mapped files, which are counted by reference. Negative if there is no room. */
extern Int ML_(am_allocate_segname)(const HChar* name);
extern void ML_(am_inc_refcount)(Int name);
extern void ML_(am_dec_refcount)(Int name);
/* Fixes the epoch of the stacks with a frame in this range, and makes no new stack equal to them.
 */
extern void VG_(archive_ExeContext_in_range)(DiEpoch last_epoch, Addr start, SizeT szB);

extern Bool VG_(clo_read_inline_info);
extern Bool VG_(clo_keep_debuginfo);
extern Bool VG_(clo_run_libc_freeres);
extern Int VG_(clo_sanity_level);
extern UInt VG_(clo_vgdb); /* 0 for no */
extern const HChar* VG_(clo_vgdb_prefix);
extern enum { HT_NO_FAIR_SCHED, HT_FAIR_SCHED, HT_TRY_FAIR_SCHED } VG_(clo_fair_sched);

extern Addr* VG_(get_ExeContext_StackTrace)(ExeContext* context);
extern Int VG_(clo_merge_recursive_frames);

#if defined(VGA_amd64)
/* The registers that the core unwinds. `spare` covers other platforms' members of its union. */
typedef struct {
   Addr ip, sp, bp;
   Addr spare[29];
} HtCoreRegisters;
extern void VG_(get_UnwindStartRegs)(HtCoreRegisters* registers, ThreadId tid);
extern UInt VG_(get_StackTrace_wrk)(ThreadId tid, Addr* ips, UInt max_ips, Addr* sps, Addr* bps,
                                    const HtCoreRegisters* registers, Addr stack_end);
/* One step by call frame information, on {ip, sp, bp}, reading only from `lowest` to `highest`. */
extern Bool VG_(use_CF_info)(Addr registers[3], Addr lowest, Addr highest);
#endif

#endif
