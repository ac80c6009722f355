
time timeOf(uint seconds, uint milliseconds)
{
  time value;
  setPeriod(value, seconds, milliseconds);
  return value;
}
