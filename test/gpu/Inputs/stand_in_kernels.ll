; Kernels that try the stand-in for the driver. check_stand_in.py launches them.
target triple = "nvptx64-nvidia-cuda"

@shared = external addrspace(3) global [0 x float], align 128

; to[i] = from[i] + 1, for each thread i of the grid.
define ptx_kernel void @increment(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %first = mul i32 %block, %size
  %i = add i32 %first, %thread
  %source = getelementptr float, ptr addrspace(1) %from, i32 %i
  %destination = getelementptr float, ptr addrspace(1) %to, i32 %i
  %x = load float, ptr addrspace(1) %source
  %y = fadd float %x, 1.0
  store float %y, ptr addrspace(1) %destination
  ret void
}

; Reverses 64 values through shared memory. Those from %count on are taken as zeros. Only threads
; below %waiters wait for their copies, and only those below %meeters go to the barrier.
define ptx_kernel void @reverse(ptr addrspace(1) %to, ptr addrspace(1) %from, i32 %count,
                                i32 %waiters, i32 %meeters) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr float, ptr addrspace(1) %from, i32 %i
  %mine = getelementptr float, ptr addrspace(3) @shared, i32 %i
  %inside = icmp ult i32 %i, %count
  %bytes = select i1 %inside, i32 4, i32 0
  call void @llvm.nvvm.cp.async.ca.shared.global.4.s(ptr addrspace(3) %mine, ptr addrspace(1) %source, i32 %bytes)
  call void @llvm.nvvm.cp.async.commit.group()
  %waits = icmp ult i32 %i, %waiters
  br i1 %waits, label %wait, label %copied, !prof !0
wait:
  call void @llvm.nvvm.cp.async.wait.group(i32 0)
  br label %copied
copied:
  call void @llvm.nvvm.cp.async.wait.group(i32 1)
  %meets = icmp ult i32 %i, %meeters
  br i1 %meets, label %meet, label %met
meet:
  call void @llvm.nvvm.barrier0()
  br label %met
met:
  %j = sub i32 63, %i
  %theirs = getelementptr float, ptr addrspace(3) @shared, i32 %j
  %x = load float, ptr addrspace(3) %theirs
  %destination = getelementptr float, ptr addrspace(1) %to, i32 %i
  store float %x, ptr addrspace(1) %destination
  ret void
}

; d = a * b + d, with each lane's fragments side by side.
define ptx_kernel void @multiply(ptr addrspace(1) %d, ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %atA = getelementptr <4 x i32>, ptr addrspace(1) %a, i32 %lane
  %atB = getelementptr <2 x i32>, ptr addrspace(1) %b, i32 %lane
  %atD = getelementptr <4 x float>, ptr addrspace(1) %d, i32 %lane
  %as = load <4 x i32>, ptr addrspace(1) %atA
  %bs = load <2 x i32>, ptr addrspace(1) %atB
  %cs = load <4 x float>, ptr addrspace(1) %atD
  %a0 = extractelement <4 x i32> %as, i32 0
  %a1 = extractelement <4 x i32> %as, i32 1
  %a2 = extractelement <4 x i32> %as, i32 2
  %a3 = extractelement <4 x i32> %as, i32 3
  %b0 = extractelement <2 x i32> %bs, i32 0
  %b1 = extractelement <2 x i32> %bs, i32 1
  %c0 = extractelement <4 x float> %cs, i32 0
  %c1 = extractelement <4 x float> %cs, i32 1
  %c2 = extractelement <4 x float> %cs, i32 2
  %c3 = extractelement <4 x float> %cs, i32 3
  %sums = call {float, float, float, float} @llvm.nvvm.mma.m16n8k8.row.col.tf32(
      i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3)
  store {float, float, float, float} %sums, ptr addrspace(1) %atD, align 16
  ret void
}

; Makes LLVM place a block out of order.
!0 = !{!"branch_weights", i32 1, i32 10000}
