// Shared by host code and kernels: the rows of one image of a batch. Row 0 is set apart, because it is often
// the background of all the images, while each has a short range of the others to itself.

/// Of the rows above 0. Both are 0 if there are none, and both only grow as rows are found.
struct RowRange {
  u32 complement_of_least;
  u32 greatest;
};

/// Row 0 gets the number `first`, and the rows from `least` get those after it.
struct ImageNumbering {
  i32 first;
  i32 least;
};

FUNCTION i32 number_in_image(struct ImageNumbering image, i32 row) {
  return row < image.least ? image.first : image.first + (row - image.least) + 1;
}
