// Compresses a text with a new Deflater, and then calls end().
// /// script
// [tool.leakmatrix]
// operation = "Deflater"
// applies-to = ["openjdk"]
// ///
import java.util.zip.Deflater

object Probe {
  def setup(): Array[Byte] = (1 to 20).mkString(" ").getBytes

  def step(text: Array[Byte]): Unit = {
    val deflater = new Deflater
    deflater.setInput(text)
    deflater.finish()
    deflater.deflate(new Array[Byte](256))
    deflater.end()
  }
}
