/* vgdb reaches the core through three files, and the core ends the program whenever it fails to
 * make or reopen one. So the files follow the program to its new user, and a forked child gets its
 * own only where it can make them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/remote.h"

#include "engine/host/process.h"
#include "tool/compat.h"
#include "tool/hooks/restart.h"
#include "tool/host/filters.h"

#include "pub_tool_gdbserver.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"

/* x86 keeps the plain names for calls with 16-bit users. */
#if defined(VGA_x86)
#define UID_CALL(name) __NR_##name##32
#else
#define UID_CALL(name) __NR_##name
#endif

#define UNCHANGED ((UInt)-1)

static enum { LISTENING, FORKED, OUT_OF_REACH } state = LISTENING;

static const HChar* name_part(const HChar* variable, const HChar* other_variable)
{
   const HChar* value = VG_(getenv)(variable) ?: VG_(getenv)(other_variable);
   return value == NULL || VG_(strchr)(value, '/') != NULL ? "???" : value;
}

/* Valid until the next call. */
static const HChar* path_of(const HChar* role)
{
   static HChar path[VKI_PATH_MAX];
   VG_(snprintf)(path, sizeof path, "%s-%s-%d-by-%s-on-%s", VG_(clo_vgdb_prefix), role,
                 VG_(getpid)(), name_part("LOGNAME", "USER"), name_part("HOST", "HOSTNAME"));
   return path;
}

/* The user that the call makes the program for good, or UNCHANGED. While the program could still
 * go back, the files stay where they are: whoever owns them can make it do anything. */
static UInt final_user(UInt number, const UWord* args)
{
   const UInt real = args[0], effective = args[1], saved = args[2];
   switch (number) {
   case UID_CALL(setuid):
      return real;
   case UID_CALL(setreuid):
      return real == effective ? real : UNCHANGED;
   case UID_CALL(setresuid):
      return real == effective && real == saved ? real : UNCHANGED;
   default:
      return UNCHANGED;
   }
}

static void give_files_to(UInt user)
{
   static const HChar* const roles[] = {"from-vgdb-to", "to-vgdb-from", "shared-mem-vgdb"};
   enum { NO_FOLLOW = 0x100 }; /* AT_SYMLINK_NOFOLLOW */
   for (UInt i = 0; i < HT_COUNT_OF(roles); i++)
      ht_call(__NR_fchownat, VKI_AT_FDCWD, path_of(roles[i]), user, UNCHANGED, NO_FOLLOW);
}

static Bool can_make_files(void)
{
   /* The files are named by the pid, which another namespace may have too. */
   if (ht_thread_has_filter() || ht_process_pid() != VG_(getpid)())
      return False;
   /* The core ends the program if a write to the file fails, and a write past the limit would end
    * it here. */
   enum { FILE_SIZE = 1 }; /* RLIMIT_FSIZE */
   struct vki_rlimit size_limit;
   if (VG_(getrlimit)(FILE_SIZE, &size_limit) != 0 || size_limit.rlim_cur < VKI_PAGE_SIZE)
      return False;
   const HChar* path = path_of("shared-mem-vgdb");
   struct vg_stat found;
   if (!sr_isError(VG_(stat)(path, &found)))
      return found.uid == (UInt)VG_(geteuid)(); /* as with --trace-children=yes */
   const Int fd = VG_(fd_open)(path, VKI_O_CREAT | VKI_O_EXCL | VKI_O_WRONLY, 0600);
   if (fd < 0)
      return False;
   const Bool written = VG_(write)(fd, "", 1) == 1;
   VG_(close)(fd);
   return VG_(unlink)(path) == 0 && written;
}

void ht_remote_forked(void)
{
   state = FORKED;
   ht_restart_forked();
}

void ht_remote_stop(void)
{
   if (VG_(clo_vgdb)&& state == LISTENING)
      VG_(gdbserver)(VG_INVALID_THREADID);
   VG_(clo_vgdb) = 0;
}

void ht_remote_before_syscall(ThreadId tid, UInt number, const UWord* args)
{
   /* Afterwards, the program no longer has the right. */
   const UInt user = final_user(number, args);
   if (user != UNCHANGED && VG_(clo_vgdb))
      give_files_to(user);
   ht_restart_before_syscall(tid, number, args);
}

void ht_remote_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result)
{
   if (!VG_(clo_vgdb))
      return;
   if (state == LISTENING && final_user(number, args) != UNCHANGED && sr_isError(result))
      give_files_to(VG_(geteuid)());
   if (state == FORKED)
      state = can_make_files() ? LISTENING : OUT_OF_REACH;
   /* The core looks for vgdb once in thousands of blocks, which a quiet server takes minutes to
    * run, and never in a forked child. Its first look there makes the files. */
   if (state == LISTENING)
      VG_(force_vgdb_poll)();
   ht_restart_after_syscall(tid, number, args, result);
}

void ht_remote_before_signal(ThreadId tid, Int signal, Bool on_signal_stack)
{
   ht_restart_before_signal(tid);
}
