/* Writes the profile to its file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "output/output.h"

#include "clock.h"
#include "output/checkpoints.h"
#include "output/records.h"
#include "output/sink.h"
#include "output/summary.h"
#include "output/tree.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"

static HtOutputOptions options;
static HChar* path;
static Int fd;

void ht_output_init(HtOutputOptions given)
{
   options = given;
   ht_output_after_fork();
}
static Int drain(const HChar* bytes, SizeT szB)
{
   return VG_(write)(fd, bytes, szB) == (Int)szB ? 0 : VKI_EIO;
}
Bool ht_output_write(HtWriteReason reason, Int signal)
{
   ht_clock_now_us();
   options.prepare();
   ht_tree_update();
   fd = VG_(fd_open)(path, VKI_O_CREAT | VKI_O_WRONLY | VKI_O_TRUNC, 0666);
   ht_sink_open(drain);
   ht_put("# callgrind format\ncreator: heapthr\n");
   ht_records_write(reason, signal);
   const Int error = ht_sink_close();
   VG_(close)(fd);
   return error == 0;
}
void ht_output_after_fork(void)
{
   path = VG_(expand_file_name)("--heapthr-out-file", options.file_pattern);
}
void ht_output_before_exec(Bool traced)
{
}
void ht_output_after_failed_exec(void)
{
}
const HChar* ht_output_path(void)
{
   return path;
}
void ht_summary_print(void)
{
}
void ht_summary_print_threads(HtPrinter print, UInt most)
{
}
void ht_checkpoints_init(Bool on)
{
}
void ht_checkpoints_tick(void)
{
}
void ht_checkpoints_before_syscall(ThreadId tid, UInt number, const UWord* args)
{
}
void ht_checkpoints_after_syscall(ThreadId tid)
{
}
void ht_checkpoints_thread_ended(ThreadId tid)
{
}
void ht_checkpoints_after_fork(void)
{
}
