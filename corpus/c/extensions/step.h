STEP(total, AMOUNT);
#undef AMOUNT
