/* Nothing unwinds in the profile `smallest`, but the compiler writes these tables all the same. */
SECTIONS { /DISCARD/ : { *(.eh_frame) *(.gcc_except_table*) } } INSERT AFTER .text;
