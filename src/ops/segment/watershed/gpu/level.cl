// BITS is the unsigned type of the image's size, and LEVEL is that or wider.
typedef LEVEL Level;
typedef Level Key;
