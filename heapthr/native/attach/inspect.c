/* Symbols come from the process's memory, so its files may be in another root, or long replaced.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/inspect.h"
#include "engine/base/format.h"
#include "native/collector/maps.h"
#include "native/collector/proc.h"
#include "native/shared.h"
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USE_VALGRIND "Start it under the Valgrind recorder instead: heapthr PROGRAM."

/*--- Rights and state ---*/

const char* ht_inspect_denial(int lwp, int error)
{
   const int tracer = atoi(ht_lwp_status(lwp, "TracerPid:"));
   if (error == ENOENT || error == ESRCH)
      return "there is no such process, or it has ended.";
   if (tracer)
      return ht_format("process %d is tracing it already. Detach that debugger first.", tracer);
   char scope[8] = "0";
   const int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
   if (fd >= 0 && read(fd, scope, 1) == 1 && scope[0] == '3')
      return "Yama's kernel.yama.ptrace_scope is 3, which forbids all tracing until the next boot. "
             "Start the program with heapthr --native instead.";
   return ht_format("no permission to trace it%s. Run heapthr as root, or with CAP_SYS_PTRACE (for "
                    "Docker: --cap-add=SYS_PTRACE).",
                    scope[0] == '0' ? "" : ", perhaps because of Yama's kernel.yama.ptrace_scope");
}

static const char* judge_state(int pid)
{
   const int group = atoi(ht_lwp_status(pid, "Tgid:"));
   const char state = *ht_lwp_status(pid, "State:");
   if (group == 0 || atoi(ht_lwp_status(pid, "TracerPid:")))
      return ht_inspect_denial(pid, group ? EPERM : ESRCH);
   if (group != pid)
      return ht_format("that is a thread. Name its process: --attach=%d.", group);
   if (state == 'Z')
      return "its main thread has ended. Start the program with heapthr --native instead.";
   if (state == 'T')
      return ht_format("it is stopped. Let it go on first: kill -CONT %d.", pid);
   if (strstr(ht_lwp_status(pid, "x86_Thread_features:"), "shstk"))
      return "it has a shadow stack. Start it with heapthr --native instead.";
   return NULL;
}

/* The opposite of ht_shared_is_abandoned, from outside the program, and in the same order. */
static bool is_recording_at(const HtTracee* tracee, uintptr_t shared)
{
   uint32_t state, collector, version;
#define READ(field) ht_tracee_read(tracee, shared + offsetof(HtShared, field), &field, sizeof field)
   return READ(state) && state == HT_RECORDING && READ(collector) &&
          !(collector & FUTEX_OWNER_DIED) && READ(version) && version != 0;
#undef READ
}

static bool is_recorded(const HtTracee* tracee)
{
   HtMaps regions = ht_maps_read(tracee->pid);
   bool found = false;
   for (size_t i = 0; i < regions.n; i++)
      found |= ht_streq(regions.at[i].name, "/memfd:" HT_MEMFD_NAME) &&
               is_recording_at(tracee, regions.at[i].start);
   ht_maps_free(&regions);
   return found;
}

/*--- The executable ---*/

static const char* judge_executable(const HtTracee* tracee)
{
   char text[256] = "", path[32];
   ht_format_into(path, sizeof path, "/proc/%d/exe", tracee->pid);
   if (readlink(path, text, sizeof text - 1) > 0 && strstr(text, "-linux") &&
       (strstr(text, "valgrind") || strstr(text, "/heapthr-")))
      return "it runs under Valgrind. If that is heapthr's tool, use heapthr_control.";
   if (ht_lwp_file(tracee->pid, "exe", text, EI_NIDENT) && text[EI_CLASS] != ELFCLASS64)
      return "it is a 32-bit program. " USE_VALGRIND;
   const HtTraceeObject* executable = tracee->objects.at;
   const ElfW(Phdr)* loader = tracee->objects.n ? ht_object_segment(executable, PT_INTERP) : NULL;
   if (!loader)
      return "it is linked statically, or was started by running the loader, so no library can be "
             "added to it. " USE_VALGRIND;
   memset(text, 0, sizeof text);
   ht_tracee_read(tracee, executable->dynamic.bias + loader->p_vaddr, text,
                  HT_MIN(loader->p_memsz, sizeof text - 1));
   if (strstr(text, "musl"))
      return "it uses musl, and the agent needs glibc. " USE_VALGRIND;
   if (ht_dynamic_address(&executable->dynamic, "malloc"))
      return "its allocator is linked into the executable, where its calls can't be "
             "intercepted. Link the allocator as a shared library. Or: " USE_VALGRIND;
   return NULL;
}

/*--- libc and the loader ---*/

/* glibc has a symbol for each of its versions. */
static const char* missing_version(Elf* agent, const HtDynamic* libc)
{
   GElf_Shdr header;
   for (Elf_Scn* section = NULL; (section = elf_nextscn(agent, section));) {
      if (!gelf_getshdr(section, &header) || header.sh_type != SHT_GNU_verneed)
         continue;
      Elf_Data* data = elf_getdata(section, NULL);
      GElf_Verneed file = {.vn_next = 1};
      for (int at = 0; file.vn_next && gelf_getverneed(data, at, &file); at += file.vn_next) {
         GElf_Vernaux version = {.vna_next = 1};
         for (int in = at + file.vn_aux; version.vna_next && gelf_getvernaux(data, in, &version);
              in += version.vna_next) {
            const char* name = elf_strptr(agent, header.sh_link, version.vna_name);
            if (name && ht_starts_with(name, "GLIBC_") && !ht_dynamic_find(libc, name).n)
               return name;
         }
      }
   }
   return NULL;
}

static const char* judge_versions(const char* agent, const HtDynamic* libc)
{
   elf_version(EV_CURRENT);
   const int fd = open(agent, O_RDONLY | O_CLOEXEC);
   Elf* elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
   const char* version = elf ? missing_version(elf, libc) : NULL;
   const char* refusal =
      !version
         ? NULL
         : ht_format("its glibc is older than the agent needs: it lacks %s. Build heapthr on a "
                     "system as old as the program's.",
                     version);
   elf_end(elf);
   if (fd >= 0)
      close(fd);
   return refusal;
}

/* The lock that dlopen and dlclose hold has no symbol. In every glibc it is the first of two
 * recursive mutexes in _rtld_global that follow the number of namespaces. */
static uintptr_t find_loader_lock(const HtTracee* tracee, const HtDynamic* loader)
{
   enum { MOST_NAMESPACES = 16 };
   const ElfW(Sym) global = ht_dynamic_find(loader, "_rtld_global").symbol;
   struct {
      size_t n_namespaces;
      pthread_mutex_t locks[2];
   } found;
   for (size_t at = 0; at + sizeof found <= HT_MIN(global.st_size, 65536); at += sizeof(size_t)) {
      const uintptr_t address = loader->bias + global.st_value + at;
      if (ht_tracee_read(tracee, address, &found, sizeof found) &&
          found.n_namespaces - 1 < MOST_NAMESPACES &&
          found.locks[0].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
          found.locks[1].__data.__kind == PTHREAD_MUTEX_RECURSIVE)
         return address + sizeof found.n_namespaces;
   }
   return 0;
}

/* Before glibc 2.34, some of these lie outside libc.so. */
static uintptr_t function_named(const HtTracee* tracee, const char* name)
{
   static const char* const libraries[] = {HT_LIBC, "libdl.so.2", "libpthread.so.0"};
   uintptr_t address = 0;
   for (size_t i = 0; !address && i < HT_COUNT_OF(libraries); i++) {
      const HtTraceeObject* library = ht_tracee_object_named(tracee, libraries[i]);
      address = library ? ht_dynamic_address(&library->dynamic, name) : 0;
   }
   return address;
}

static bool find_addresses(HtTarget* target, const HtDynamic* libc, const HtDynamic* loader)
{
   const HtTracee* tracee = &target->tracee;
   const uintptr_t message = ht_dynamic_address(libc, "__libc_dlerror_result");
   target->dlerror_offset = message ? (intptr_t)(message - ht_dynamic_address(libc, "errno")) : 0;
   return (target->dlopen = function_named(tracee, "dlopen")) &&
          (target->dlsym = function_named(tracee, "dlsym")) &&
          (target->dlerror = function_named(tracee, "dlerror")) &&
          (target->errno_location = function_named(tracee, "__errno_location")) &&
          (target->snprintf = function_named(tracee, "snprintf")) &&
          (target->timed_lock = function_named(tracee, "pthread_mutex_timedlock")) &&
          (target->unlock = function_named(tracee, "pthread_mutex_unlock")) &&
          (target->loader_lock = find_loader_lock(tracee, loader));
}

const char* ht_inspect(HtTarget* target, int pid, const char* agent)
{
   enum { LOADING_US = 1000000, NAP_US = 10000 };
   *target = (HtTarget){0};
   HtTracee* tracee = &target->tracee;
   const char* refusal = judge_state(pid);
   const int error = refusal ? 0 : ht_tracee_open(tracee, pid);
   if (refusal || error)
      return refusal ?: ht_inspect_denial(pid, error);
   if (is_recorded(tracee))
      return "heapthr is recording it already. End that recording, or ask it with heapthr_control.";

   /* A program that has only just started may still be loading its libraries. */
   const HtTraceeObject *libc = NULL, *loader = NULL;
   for (int waited_us = 0; waited_us < LOADING_US; waited_us += NAP_US) {
      ht_tracee_list_objects(tracee);
      if ((refusal = judge_executable(tracee)))
         return refusal;
      if ((libc = ht_tracee_object_named(tracee, HT_LIBC)) &&
          (loader = ht_tracee_object_named(tracee, HT_LOADER)))
         break;
      usleep(NAP_US);
   }
   if (!loader)
      return "it hasn't loaded glibc, which the agent needs. " USE_VALGRIND;
   if ((refusal = judge_versions(agent, &libc->dynamic)))
      return refusal;
   if (!find_addresses(target, &libc->dynamic, &loader->dynamic))
      return "its glibc has no dlopen loaded, or a loader that heapthr doesn't know. Start it with "
             "heapthr --native instead.";
   target->has_agent = ht_tracee_object_named(tracee, HT_AGENT_NAME) != NULL;
   return NULL;
}
