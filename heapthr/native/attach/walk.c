/* libdw unwinds. It gets each object as an image that is empty but for its headers and its tables
 * for unwinding, which are copied from the tracee's memory. So no file is opened.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/walk.h"
#include "native/attach/stubs.h"
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)

typedef struct {
   void* start;
   size_t szB;
} Image;

static const HtTracee* walked;
static struct user_regs_struct first_frame;
static Dwfl* session;
static HT_VECTOR(Image) images;

/*--- Objects ---*/

/* The tables are the index, and what that points to. Either may come first. */
static uintptr_t start_of_tables(uintptr_t index)
{
   struct {
      uint8_t version, encoding, others[2];
      int32_t offset;
   } header;
   return ht_tracee_read(walked, index, &header, sizeof header) &&
                header.encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) && header.offset < 0
             ? index + 4 + (uintptr_t)(intptr_t)header.offset
             : index;
}

static int find_elf(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                    char** file, Elf** elf)
{
   const HtTraceeObject* object = *data;
   const ElfW(Phdr)* index = ht_object_segment(object, PT_GNU_EH_FRAME);
   const uintptr_t start = index ? start_of_tables(object->dynamic.bias + index->p_vaddr) : 0;
   const ElfW(Phdr)* segment = index ? ht_object_segment_at(object, start) : NULL;
   const size_t headers_szB = sizeof(ElfW(Ehdr)) + object->n_segments * sizeof *segment;
   const size_t szB = segment ? segment->p_offset + segment->p_filesz : 0;
   const size_t offset =
      segment ? segment->p_offset + (start - object->dynamic.bias - segment->p_vaddr) : 0;
   if (offset < headers_szB || offset >= szB)
      return -1;
   char* image =
      mmap(NULL, szB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   if (image == MAP_FAILED)
      return -1;
   *ht_push(images) = (Image){image, szB};
   ElfW(Ehdr)* header = (ElfW(Ehdr)*)image;
   ht_tracee_read(walked, object->header, header, sizeof *header);
   header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
   header->e_phoff = sizeof *header;
   header->e_phnum = (uint16_t)object->n_segments;
   memcpy(header + 1, object->segments, object->n_segments * sizeof *segment);
   ht_tracee_read(walked, start, image + offset, szB - offset);
   *elf = elf_memory(image, szB);
   return -1;
}

static int find_no_debuginfo(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                             const char* file, const char* link, GElf_Word sum, char** found)
{
   return -1;
}

static Dwfl_Module* report(const HtTraceeObject* object)
{
   uintptr_t end = object->header;
   for (size_t i = 0; i < object->n_segments; i++)
      if (object->segments[i].p_type == PT_LOAD)
         end = object->dynamic.bias + object->segments[i].p_vaddr + object->segments[i].p_memsz;
   Dwfl_Module* module = dwfl_report_module(session, "", object->header, end);
   void** data;
   if (module && dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL))
      *data = (void*)(uintptr_t)object;
   return module;
}

/*--- The thread ---*/

static pid_t next_thread(Dwfl* dwfl, void* data, void** thread)
{
   return 0;
}

static bool get_thread(Dwfl* dwfl, pid_t lwp, void* data, void** thread)
{
   return true;
}

static bool read_word(Dwfl* dwfl, Dwarf_Addr address, Dwarf_Word* word, void* data)
{
   return ht_tracee_read(walked, address, word, sizeof *word);
}

static bool set_registers(Dwfl_Thread* thread, void* data)
{
   const struct user_regs_struct r = first_frame;
   const Dwarf_Word values[] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
   return dwfl_thread_state_registers(thread, 0, HT_COUNT_OF(values), values);
}

static int take_frame(Dwfl_Frame* frame, void* data)
{
   HtWalk* walk = data;
   Dwarf_Addr code;
   bool is_exact; /* no return address: the thread was stopped here, or took a signal */
   if (walk->n == HT_MOST_WALKED || !dwfl_frame_pc(frame, &code, &is_exact))
      return DWARF_CB_ABORT;
   walk->is_in_handler |= is_exact && walk->n > 0;
   walk->code[walk->n++] = code - !is_exact;
   return DWARF_CB_OK;
}

/* The stubs have no tables for unwinding. A thread that is completing a transfer in one is walked
 * from the call that was interrupted. False anywhere else in them. */
static bool leave_stubs(struct user_regs_struct* registers)
{
   for (const char* stub; (stub = ht_stub_at(walked, registers->rip));) {
      HtCompletion completion;
      if (stub != ht_stub_completed ||
          !ht_tracee_read(walked, registers->rsp, &completion, sizeof completion) ||
          completion.rsp <= registers->rsp)
         return false;
      registers->rip = completion.rip;
      registers->rsp = completion.rsp;
   }
   return true;
}

void ht_walk(const HtHold* hold, HtWalk* walk)
{
   first_frame = hold->registers;
   walk->n = 0;
   walk->is_in_handler = false;
   walk->is_whole =
      leave_stubs(&first_frame) && dwfl_getthread_frames(session, hold->lwp, take_frame, walk) == 0;
}

void ht_walk_finish(void)
{
   dwfl_end(session);
   session = NULL;
   for (; images.n > 0; images.n--)
      munmap(images.at[images.n - 1].start, images.at[images.n - 1].szB);
}

static bool has_large_tables(const HtTraceeObject* object)
{
   enum { LARGE_INDEX_szB = 128 << 10 }; /* the tables are some six times their index */
   const ElfW(Phdr)* index = ht_object_segment(object, PT_GNU_EH_FRAME);
   return index && index->p_memsz >= LARGE_INDEX_szB;
}

/* Large tables are copied now, before any thread waits for that. */
void ht_walk_prepare(const HtTracee* tracee)
{
   static const Dwfl_Callbacks objects = {.find_elf = find_elf,
                                          .find_debuginfo = find_no_debuginfo};
   static const Dwfl_Thread_Callbacks threads = {next_thread,   get_thread, read_word,
                                                 set_registers, NULL,       NULL};
   ht_walk_finish();
   walked = tracee;
   session = dwfl_begin(&objects);
   for (size_t i = 0; i < tracee->objects.n; i++) {
      Dwfl_Module* module = report(&tracee->objects.at[i]);
      if (i == 0 || has_large_tables(&tracee->objects.at[i]))
         dwfl_module_eh_cfi(module, &(Dwarf_Addr){0});
   }
   dwfl_report_end(session, NULL, NULL);
   dwfl_attach_state(session, NULL, tracee->pid, &threads, NULL);
}

#endif
