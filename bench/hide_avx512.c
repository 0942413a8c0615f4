// Preloaded into a process on x86-64 Linux, makes CPUID deny AVX-512, AVX10 and AMX, and with
// -DHIDE_VNNI also AVX-VNNI. The kernel makes each CPUID instruction fault, and the handler answers it.

#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define BIT(n) (1u << (n))

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
        // Not CPUID, so it is a real crash.
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) {
        // F, DQ, IFMA, PF, ER, CD, BW, VL
        b &= ~(BIT(16) | BIT(17) | BIT(21) | BIT(26) | BIT(27) | BIT(28) | BIT(30) | BIT(31));
        // VBMI, VBMI2, VNNI, BITALG, VPOPCNTDQ
        c &= ~(BIT(1) | BIT(6) | BIT(11) | BIT(12) | BIT(14));
        // 4VNNIW, 4FMAPS, VP2INTERSECT, AMX-BF16, FP16, AMX-TILE, AMX-INT8
        d &= ~(BIT(2) | BIT(3) | BIT(8) | BIT(22) | BIT(23) | BIT(24) | BIT(25));
    } else if (leaf == 7 && subleaf == 1) {
        // BF16, AMX-FP16
        a &= ~(BIT(5) | BIT(21));
        // AVX-VNNI-INT8, AVX-NE-CONVERT, AMX-COMPLEX, AVX-VNNI-INT16, AVX10
        d &= ~(BIT(4) | BIT(5) | BIT(8) | BIT(10) | BIT(19));
#ifdef HIDE_VNNI
        a &= ~BIT(4);
#endif
    }
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

// Threads and forks inherit the setting. A new program loses it, and loads this library again.
__attribute__((constructor)) static void hide(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    if (allow_cpuid(0)) {
        static const char message[] = "cannot hide AVX-512: this CPU or kernel has no CPUID faulting\n";
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        _exit(1);
    }
}
