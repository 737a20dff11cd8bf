// `embed NAME, "FILE"` defines the file's bytes as NAME, with a zero after them at NAME_end.
.macro embed name, file
  .section .rodata.\name, "a"
  .global \name, \name\()_end
  .hidden \name, \name\()_end
  .balign 16
\name:
  .incbin "\file"
\name\()_end:
  .byte 0
.endm

.section .note.GNU-stack, "", %progbits
