# callgrind format
version: 1
creator: heapthr 0.1.0
cmd: /srv/app
pid: 15090
thread: 1
desc: Trigger: thread 1 app (LWP 15090)
event: Peak : Bytes at the peak
event: ThreadPeak : Bytes at the thread's peak
event: Live : Live bytes
event: LiveBlocks : Live blocks
event: Allocated : Allocated bytes
event: Allocs : Allocations
event: Freed : Freed bytes
event: Frees : Frees
event: Temporary : Temporary blocks
event: Mapped : Bytes mapped outside malloc
event: Resident : Resident bytes
event: Lost : Lost bytes
event: LostBlocks : Lost blocks
event: Indirect : Indirectly lost bytes
event: IndirectBlocks : Indirectly lost blocks
event: Possible : Possibly lost bytes
event: PossibleBlocks : Possibly lost blocks
event: Reachable : Reachable bytes
event: ReachableBlocks : Reachable blocks
events: Peak ThreadPeak Live LiveBlocks Allocated Allocs Freed Frees Temporary Mapped Resident Lost LostBlocks Indirect IndirectBlocks Possible PossibleBlocks Reachable ReachableBlocks

ob=(1) ???
fl=(1) ???
fn=(1) thread 1 app (LWP 15090)
cob=(3) /srv/app
cfi=(29) /srv/app.c
cfn=(2) main
calls=17 107
0 2097736 2098809 2098460 15 2098809 17 349 2 1 4194304 3145728 360 6 60 3 500 1 2097600 8

ob=(3)
fl=(29)
fn=(2)
cfi=(29)
cfn=(8) remember
calls=3 56
92 192 192 192 3 192 3 0 0 0 0 0 0 0 0 0 0 0 192 3
cfi=(29)
cfn=(7) lose
calls=2 65
93 120 120 120 2 120 2 0 0 0 0 0 120 2 20 1
cfi=(29)
cfn=(14) load_image
calls=1 75
95 2097152 2097152 2097152 1 2097152 1 0 0 0 0 2097152 0 0 0 0 0 0 2097152 1
cfi=(29)
cfn=(9) run
calls=1 49
96 272 272 0 0 272 1 272 1
cfi=(29)
cfn=(8)
calls=4 56
101 0 256 256 4 256 4 0 0 0 0 0 0 0 0 0 0 0 256 4
cfi=(29)
cfn=(7)
calls=2 65
103 0 120 120 2 120 2 0 0 0 0 0 120 2 20 1
cfi=(29)
cfn=(7)
calls=2 65
104 0 120 120 2 120 2 0 0 0 0 0 120 2 20 1
cfi=(29)
cfn=(6) point_inside
calls=1 70
105 0 500 500 1 500 1 0 0 0 0 0 0 0 0 0 500 1
cfi=(29)
cfn=(5) map_table
calls=1 80
106 0 0 0 0 0 0 0 0 0 4194304 1048576
cfi=(29)
cfn=(3) interpret
calls=1 86
107 0 77 0 0 77 1 77 1 1

ob=(3)
fl=(29)
fn=(3)
cob=(1)
cfi=(52) script.lua
cfn=(4) handle
calls=1 7
86 0 77 0 0 77 1 77 1 1

ob=(1)
fl=(52)
fn=(4)
7 0 77 0 0 77 1 77 1 1

ob=(3)
fl=(29)
fn=(5)
80 0 0 0 0 0 0 0 0 0 4194304 1048576

ob=(3)
fl=(29)
fn=(6)
70 0 500 500 1 500 1 0 0 0 0 0 0 0 0 0 500 1

ob=(3)
fl=(29)
fn=(7)
64 100 300 300 3 300 3 0 0 0 0 0 300 3
65 20 60 60 3 60 3 0 0 0 0 0 60 3 60 3

ob=(3)
fl=(29)
fn=(8)
56 192 448 448 7 448 7 0 0 0 0 0 0 0 0 0 0 0 448 7

ob=(3)
fl=(29)
fn=(9)
cob=(6) /usr/lib/x86_64-linux-gnu/libc.so.6
cfi=(41) ./nptl/./nptl/pthread_create.c
cfn=(10) pthread_create
calls=1 650
49 272 272 0 0 272 1 272 1

ob=(6)
fl=(41)
fn=(10)
cfi=(38) ./nptl/./nptl/allocatestack.c
cfn=(11) allocate_stack
calls=1 423
650 272 272 0 0 272 1 272 1

ob=(6)
fl=(38)
fn=(11)
cob=(2) /usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2
cfi=(35) ./elf/../elf/dl-tls.c
cfn=(12) _dl_allocate_tls
calls=1 670
423 272 272 0 0 272 1 272 1

ob=(2)
fl=(35)
fn=(12)
cfi=(35)
cfn=(13) allocate_dtv
calls=1 401
670 272 272 0 0 272 1 272 1

ob=(2)
fl=(35)
fn=(13)
401 272 272 0 0 272 1 272 1

ob=(3)
fl=(29)
fn=(14)
75 2097152 2097152 2097152 1 2097152 1 0 0 0 0 2097152 0 0 0 0 0 0 2097152 1

pid: 15090
thread: 2
desc: Trigger: thread 2 producer of messages (LWP 15176)
events: Peak ThreadPeak Live LiveBlocks Allocated Allocs Freed Frees Temporary Mapped Resident Lost LostBlocks Indirect IndirectBlocks Possible PossibleBlocks Reachable ReachableBlocks

ob=(1) ???
fl=(1) ???
fn=(1) thread 2 producer of messages (LWP 15176)
cob=(6) /usr/lib/x86_64-linux-gnu/libc.so.6
cfi=(44) ./misc/../sysdeps/unix/sysv/linux/x86_64/clone.S
cfn=(2) clone
calls=10 100
0 10000 10000 0 0 10000 10 10000 10

ob=(6)
fl=(44)
fn=(2)
cfi=(41) ./nptl/./nptl/pthread_create.c
cfn=(3) start_thread
calls=10 442
100 10000 10000 0 0 10000 10 10000 10

ob=(6)
fl=(41)
fn=(3)
cob=(3) /srv/app
cfi=(29) /srv/app.c
cfn=(4) produce
calls=10 30
442 10000 10000 0 0 10000 10 10000 10

ob=(3)
fl=(29)
fn=(4)
30 10000 10000 0 0 10000 10 10000 10

pid: 15090
thread: 3
desc: Trigger: thread 3 consumer (LWP 15179)
events: Peak ThreadPeak Live LiveBlocks Allocated Allocs Freed Frees Temporary Mapped Resident Lost LostBlocks Indirect IndirectBlocks Possible PossibleBlocks Reachable ReachableBlocks

ob=(1) ???
fl=(1) ???
fn=(1) thread 3 consumer (LWP 15179)
cob=(6) /usr/lib/x86_64-linux-gnu/libc.so.6
cfi=(44) ./misc/../sysdeps/unix/sysv/linux/x86_64/clone.S
cfn=(2) clone
calls=5 100
0 0 300 0 0 1500 5 1500 5 5

ob=(6)
fl=(44)
fn=(2)
cfi=(41) ./nptl/./nptl/pthread_create.c
cfn=(3) start_thread
calls=5 442
100 0 300 0 0 1500 5 1500 5 5

ob=(6)
fl=(41)
fn=(3)
cob=(3) /srv/app
cfi=(29) /srv/app.c
cfn=(4) consume
calls=5 42
442 0 300 0 0 1500 5 1500 5 5

ob=(3)
fl=(29)
fn=(4)
42 0 300 0 0 1500 5 1500 5 5

totals: 2107736 2109109 2098460 15 2110309 32 11849 17 6 4194304 3145728 360 6 60 3 500 1 2097600 8

#ht {"record":"header","version":1,"creator":"heapthr 0.1.0","valgrind":"3.19.0","command":["/srv/app"],"options":["-q","--tool=heapthr","--leak-check=yes","--lifetimes=yes","--resident=yes","--heapthr-out-file=version1.profile"],"pid":15090,"parent_pid":15053,"start_unix_us":1798180840643094,"start_monotonic_us":4657693730,"time_us":2454052,"reason":"exit","signal":null,"peak_bytes":2107736,"peak_time_us":1876451,"features":["leak-check","lifetimes","resident"]}
#ht {"record":"counters","counters":[{"key":"peak_bytes","name":"Bytes at the peak","unit":"bytes","event":"Peak"},{"key":"thread_peak_bytes","name":"Bytes at the thread's peak","unit":"bytes","event":"ThreadPeak"},{"key":"live_bytes","name":"Live bytes","unit":"bytes","event":"Live"},{"key":"live_blocks","name":"Live blocks","unit":"blocks","event":"LiveBlocks"},{"key":"allocated_bytes","name":"Allocated bytes","unit":"bytes","event":"Allocated"},{"key":"allocs","name":"Allocations","unit":"blocks","event":"Allocs"},{"key":"freed_bytes","name":"Freed bytes","unit":"bytes","event":"Freed"},{"key":"frees","name":"Frees","unit":"blocks","event":"Frees"},{"key":"temporary","name":"Temporary blocks","unit":"blocks","event":"Temporary"},{"key":"mapped_bytes","name":"Bytes mapped outside malloc","unit":"bytes","event":"Mapped"},{"key":"resident_bytes","name":"Resident bytes","unit":"bytes","event":"Resident"},{"key":"lost_bytes","name":"Lost bytes","unit":"bytes","event":"Lost"},{"key":"lost_blocks","name":"Lost blocks","unit":"blocks","event":"LostBlocks"},{"key":"indirectly_lost_bytes","name":"Indirectly lost bytes","unit":"bytes","event":"Indirect"},{"key":"indirectly_lost_blocks","name":"Indirectly lost blocks","unit":"blocks","event":"IndirectBlocks"},{"key":"possibly_lost_bytes","name":"Possibly lost bytes","unit":"bytes","event":"Possible"},{"key":"possibly_lost_blocks","name":"Possibly lost blocks","unit":"blocks","event":"PossibleBlocks"},{"key":"reachable_bytes","name":"Reachable bytes","unit":"bytes","event":"Reachable"},{"key":"reachable_blocks","name":"Reachable blocks","unit":"blocks","event":"ReachableBlocks"}]}
#ht {"record":"table","name":"strings","first":0,"rows":57,"columns":{"text":["","start","end","fork","app","main","/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2","fb51d226e64a47c7bbfe72bb94203c2eae0cf185","/srv/app","0c813403b5d1c1e8331e48cea040f81759cc85b7","/srv/lib/vgpreload_core-amd64-linux.so","adf1388be4d8781737b0c83fe111a5a9c6e930aa","/srv/lib/vgpreload_heapthr-amd64-linux.so","b38f80d3c157abf3e3dae46dda4c369d0eeb4257","/usr/lib/x86_64-linux-gnu/libc.so.6","f87f3a7b85ecfce76226e7540bdc6dff59f799d7","global","cache","first","produce","producer of messages","Message","mapped","no-allocation","shared-rows","snapshot-limit","snapshot-pace","remember","/srv/app.c","lose","load_image","allocate_dtv","./elf/../include/rtld-malloc.h","calloc","./elf/../elf/dl-tls.c","run","pthread_create","./nptl/./nptl/allocatestack.c","allocate_stack","pthread_create@@GLIBC_2.34","./nptl/./nptl/pthread_create.c","_dl_allocate_tls","clone","./misc/../sysdeps/unix/sysv/linux/x86_64/clone.S","start_thread","unnamed","(small stacks)","produced","consume","consumer","handle","script.lua","image","second","point_inside","map_table","interpret"]}}
#ht {"record":"table","name":"roots","first":0,"rows":2,"columns":{"kind":[16,16],"name":[17,52],"object":[1,1]}}
#ht {"record":"table","name":"objects","first":0,"rows":5,"columns":{"path":[6,8,10,12,14],"build_id":[7,9,11,13,15],"mtime_s":[1796560580,1798180840,1798180840,1798180840,1796560580]}}
#ht {"record":"table","name":"frames","first":0,"rows":30,"columns":{"function":[27,5,29,5,29,30,5,33,31,5,35,38,36,41,19,42,44,46,48,5,5,5,54,5,55,5,50,56,5,5],"file":[28,28,28,28,28,28,28,32,34,28,28,37,40,34,28,43,40,null,28,28,28,28,28,28,28,28,51,28,28,28],"line":[56,92,64,93,65,75,95,44,401,96,49,423,650,670,30,100,442,null,42,101,103,104,70,105,80,106,7,86,107,98],"object":[1,1,1,1,1,1,1,0,0,1,1,4,4,0,1,4,4,null,1,1,1,1,1,1,1,1,null,1,1,1],"offset":[5637,6099,5701,6104,5715,5775,6222,68834,68834,6237,5594,562382,562382,71501,5196,1081967,559380,null,5532,6419,6434,6439,5747,6444,5844,6449,null,5978,6454,6359],"kind":[0,0,0,0,0,0,0,1,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,2,0,0,0]}}
#ht {"record":"table","name":"nodes","first":0,"rows":34,"columns":{"up":[0,1,0,1,2,0,1,0,1,1,1,1,1,0,1,1,2,0,1,0,1,2,0,1,2,0,1,0,1,0,1,1,0,1],"frame":[1,0,3,2,4,6,5,9,10,12,11,13,8,15,16,14,18,19,0,20,2,4,21,2,4,23,22,25,24,28,27,26,29,10]}}
#ht {"record":"table","name":"threads","first":0,"rows":3,"columns":{"number":[1,2,3],"lwp":[15090,15176,15179],"name":[4,20,49],"start_function":[5,19,48],"creator":[null,1,1],"creation_node":[null,8,33],"start_us":[0,1875020,1888687],"end_us":[null,1882532,1896087],"threads":[1,1,1],"peak_time_us":[2306003,1876451,1895913]}}
#ht {"record":"table","name":"sites","first":0,"rows":18,"columns":{"thread":[0,0,0,0,0,0,0,1,1,2,0,0,0,0,0,0,0,0],"node":[null,null,1,3,4,6,12,15,15,16,18,20,21,23,24,26,28,31],"type":[null,null,null,null,null,null,null,null,21,null,null,null,null,null,null,null,null,null],"size_bucket":[0,0,2,3,1,17,5,6,6,5,2,3,1,3,1,5,18,3],"block_size":[null,null,64,100,20,2097152,272,1000,1000,300,64,100,20,100,20,500,null,77],"peak_bytes":[0,0,192,100,20,2097152,272,0,10000,0,0,0,0,0,0,0,0,0],"thread_peak_bytes":[0,0,192,100,20,2097152,272,0,10000,300,256,100,20,100,20,500,0,77],"allocated_bytes":[0,0,192,100,20,2097152,272,0,10000,1500,256,100,20,100,20,500,0,77],"allocs":[0,0,3,1,1,1,1,0,10,5,4,1,1,1,1,1,0,1],"freed_bytes":[0,0,0,0,0,0,272,0,10000,1500,0,0,0,0,0,0,0,77],"frees":[0,0,0,0,0,0,1,0,10,5,0,0,0,0,0,0,0,1],"temporary":[0,0,0,0,0,0,0,0,0,5,0,0,0,0,0,0,0,1],"mapped_bytes":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,4194304,0],"resident_bytes":[0,0,0,0,0,2097152,0,0,0,0,0,0,0,0,0,0,1048576,0],"lost_bytes":[0,0,0,100,20,0,0,0,0,0,0,100,20,100,20,0,0,0],"lost_blocks":[0,0,0,1,1,0,0,0,0,0,0,1,1,1,1,0,0,0],"indirectly_lost_bytes":[0,0,0,0,20,0,0,0,0,0,0,0,20,0,20,0,0,0],"indirectly_lost_blocks":[0,0,0,0,1,0,0,0,0,0,0,0,1,0,1,0,0,0],"possibly_lost_bytes":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,500,0,0],"possibly_lost_blocks":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0],"reachable_bytes":[0,0,192,0,0,2097152,0,0,0,0,256,0,0,0,0,0,0,0],"reachable_blocks":[0,0,3,0,0,1,0,0,0,0,4,0,0,0,0,0,0,0]}}
#ht {"record":"table","name":"handoffs","first":0,"rows":1,"columns":{"from":[1],"to":[2],"blocks":[10],"bytes":[10000]}}
#ht {"record":"table","name":"lifetimes","first":0,"rows":5,"columns":{"site":[8,9,9,17,6],"bucket":[4,1,0,1,5],"blocks":[10,1,4,1,1],"bytes":[10000,300,1200,77,272]}}
#ht {"record":"table","name":"ages","first":0,"rows":10,"columns":{"site":[2,10,3,11,13,4,12,14,5,15],"bucket":[5,5,5,5,5,5,5,5,5,5],"blocks":[3,4,1,1,1,1,1,1,1,1],"bytes":[192,256,100,100,100,20,20,20,2097152,500]}}
#ht {"record":"table","name":"timeline","first":0,"rows":318,"columns":{"thread":[null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,null,0,0,0,0,0,0,0,0,1,1,2],"start_us":[0,8000,16000,24000,32000,40000,48000,56000,64000,72000,80000,88000,96000,104000,112000,120000,128000,136000,144000,152000,160000,168000,176000,184000,192000,200000,208000,216000,224000,232000,240000,248000,256000,264000,272000,280000,288000,296000,304000,312000,320000,328000,336000,344000,352000,360000,368000,376000,384000,392000,400000,408000,416000,424000,432000,440000,448000,456000,464000,472000,480000,488000,496000,504000,512000,520000,528000,536000,544000,552000,560000,568000,576000,584000,592000,600000,608000,616000,624000,632000,640000,648000,656000,664000,672000,680000,688000,696000,704000,712000,720000,728000,736000,744000,752000,760000,768000,776000,784000,792000,800000,808000,816000,824000,832000,840000,848000,856000,864000,872000,880000,888000,896000,904000,912000,920000,928000,936000,944000,952000,960000,968000,976000,984000,992000,1000000,1008000,1016000,1024000,1032000,1040000,1048000,1056000,1064000,1072000,1080000,1088000,1096000,1104000,1112000,1120000,1128000,1136000,1144000,1152000,1160000,1168000,1176000,1184000,1192000,1200000,1208000,1216000,1224000,1232000,1240000,1248000,1256000,1264000,1272000,1280000,1288000,1296000,1304000,1312000,1320000,1328000,1336000,1344000,1352000,1360000,1368000,1376000,1384000,1392000,1400000,1408000,1416000,1424000,1432000,1440000,1448000,1456000,1464000,1472000,1480000,1488000,1496000,1504000,1512000,1520000,1528000,1536000,1544000,1552000,1560000,1568000,1576000,1584000,1592000,1600000,1608000,1616000,1624000,1632000,1640000,1648000,1656000,1664000,1672000,1680000,1688000,1696000,1704000,1712000,1720000,1728000,1736000,1744000,1752000,1760000,1768000,1776000,1784000,1792000,1800000,1808000,1816000,1824000,1832000,1840000,1848000,1856000,1864000,1872000,1880000,1888000,1896000,1904000,1912000,1920000,1928000,1936000,1944000,1952000,1960000,1968000,1976000,1984000,1992000,2000000,2008000,2016000,2024000,2032000,2040000,2048000,2056000,2064000,2072000,2080000,2088000,2096000,2104000,2112000,2120000,2128000,2136000,2144000,2152000,2160000,2168000,2176000,2184000,2192000,2200000,2208000,2216000,2224000,2232000,2240000,2248000,2256000,2264000,2272000,2280000,2288000,2296000,2304000,2312000,2320000,2328000,2336000,2344000,2352000,2360000,2368000,2376000,2384000,2392000,2400000,2408000,2416000,2424000,2432000,2440000,2448000,1824000,1856000,1992000,2096000,2200000,2296000,2304000,2408000,1872000,1888000,1888000],"width_us":[8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000,8000],"high":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,2097464,2097464,2097464,2097464,2097736,2097736,2107736,2107736,2107736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2098732,2098809,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098460,2098460,2098460,2098460,2098460,2097464,2097736,2097800,2097864,2097928,2098732,2098809,2098732,10000,10000,300],"at_high":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,2097464,2097464,2097464,2097464,2097736,2097736,2107736,2107736,2107736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2098732,2098809,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098460,2098460,2098460,2098460,2098460,2097464,2097736,2097800,2097864,2097928,2098732,2098809,2098732,10000,10000,0],"end":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,2097464,2097464,2097464,2097464,2097736,2097736,2107736,2107736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097736,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097800,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097864,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2097928,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098732,2098460,2098460,2098460,2098460,2098460,2098460,2097464,2097736,2097800,2097864,2097928,2098732,2098732,2098460,10000,0,0]}}
#ht {"record":"table","name":"snapshots","first":0,"rows":15,"columns":{"name":[null,null,null,null,null,null,null,18,47,null,null,null,null,53,null],"time_us":[183969,202506,302467,402546,1638171,1700040,1800007,1825970,1886760,1997352,2100865,2201092,2301330,2340637,2400026],"searched":[0,0,0,0,0,0,0,1,0,0,0,0,0,1,0],"site_changes":[0,0,0,0,0,0,0,3,4,3,2,2,2,13,2],"handoff_changes":[0,0,0,0,0,0,0,0,0,1,0,0,0,0,0],"lifetime_changes":[0,0,0,0,0,0,0,0,0,3,0,0,0,1,0]}}
#ht {"record":"table","name":"site_changes","first":0,"rows":31,"columns":{"skip":[2,0,0,5,0,0,0,5,2,0,5,4,5,4,5,4,2,0,0,0,0,3,0,0,0,0,0,0,0,5,10],"allocated_bytes":[192,100,20,2097152,272,0,10000,2097152,10000,1500,2097152,64,2097152,128,2097152,192,192,100,20,2097152,272,256,100,20,100,20,500,0,77,2097152,0],"allocs":[3,1,1,1,1,0,10,1,10,5,1,1,1,2,1,3,3,1,1,1,1,4,1,1,1,1,1,0,1,1,0],"freed_bytes":[0,0,0,0,0,0,0,0,10000,1500,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,77,0,0],"frees":[0,0,0,0,0,0,0,0,10,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0],"temporary":[0,0,0,0,0,0,0,0,0,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0],"mapped_bytes":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,4194304,0,0,4194304],"resident_bytes":[0,0,0,2097152,0,0,0,2097152,0,0,2097152,0,2097152,0,2097152,0,0,0,0,2097152,0,0,0,0,0,0,0,1048576,0,2097152,1048576],"lost_bytes":[0,100,20,0,0,0,0,0,0,0,0,0,0,0,0,0,0,100,20,0,0,0,100,20,100,20,0,0,0,0,0],"lost_blocks":[0,1,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,0,0,0,1,1,1,1,0,0,0,0,0],"indirectly_lost_bytes":[0,0,20,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,20,0,0,0,0,20,0,20,0,0,0,0,0],"indirectly_lost_blocks":[0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0],"possibly_lost_bytes":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,272,0,0,0,0,0,500,0,0,0,0],"possibly_lost_blocks":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,0,0,0,1,0,0,0,0],"reachable_bytes":[192,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,192,0,0,2097152,0,256,0,0,0,0,0,0,0,2097152,0],"reachable_blocks":[3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,3,0,0,1,0,4,0,0,0,0,0,0,0,1,0]}}
#ht {"record":"table","name":"handoff_changes","first":0,"rows":1,"columns":{"blocks":[10],"bytes":[10000]}}
#ht {"record":"table","name":"lifetime_changes","first":0,"rows":4,"columns":{"skip":[0,0,0,3],"blocks":[10,1,4,1],"bytes":[10000,300,1200,77]}}
#ht {"record":"table","name":"kept","first":0,"rows":3,"columns":{"site":[10,5,2],"root":[0,1,0],"via":[null,null,10],"blocks":[4,1,3],"bytes":[256,2097152,192]}}
#ht {"record":"end","records":18}
