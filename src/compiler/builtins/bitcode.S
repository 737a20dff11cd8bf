// Embeds the library's bitcode, whose path the build gives.
        .section .rodata
        .globl  tenon_builtins_bitcode, tenon_builtins_bitcode_size
        .balign 8
tenon_builtins_bitcode:
        .incbin TENON_BUILTINS_BITCODE
1:
        .balign 8
tenon_builtins_bitcode_size:
        .quad   1b - tenon_builtins_bitcode

        .section .note.GNU-stack, "", %progbits
